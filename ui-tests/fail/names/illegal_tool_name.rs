//! A name that some provider would refuse

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool(name = "search catalogue")]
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
