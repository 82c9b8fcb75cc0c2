//! A description given as an option

use swarm_core::prelude::*;

#[tool(description = "Search the catalogue.")]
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
