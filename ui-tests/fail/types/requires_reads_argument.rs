//! `requires` reading an argument

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool(requires = limit < 50)]
fn search(limit: u32) {}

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
