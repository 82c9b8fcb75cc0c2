//! A default outside its range

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(#[param(default = 100, range = 1..=50)] limit: u32) -> u32 {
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
