//! A misspelt option

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool(timout = "5s")]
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
