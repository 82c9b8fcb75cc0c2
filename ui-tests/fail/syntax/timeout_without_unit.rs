//! A timeout without a unit

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool(timeout = "30")]
fn search() {}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
