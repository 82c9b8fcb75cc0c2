//! `range` on text

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(#[param(range = 1..=80)] query: &str) -> usize {
    query.len()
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
