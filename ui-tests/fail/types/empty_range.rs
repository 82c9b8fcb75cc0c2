//! A range that admits nothing

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(#[param(range = 50..=1)] limit: u32) -> u32 {
    limit
}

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
