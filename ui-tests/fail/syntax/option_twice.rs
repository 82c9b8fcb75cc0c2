//! An option given twice

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool(name = "a", name = "b")]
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
