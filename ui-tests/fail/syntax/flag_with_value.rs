//! A value for `concurrent`

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool(concurrent = true)]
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
