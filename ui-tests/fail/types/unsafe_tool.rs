//! An `unsafe` tool

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
unsafe fn search() {}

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
