//! `min` in place of `range`

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(#[param(min = 1, max = 50)] limit: u32) -> u32 {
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
