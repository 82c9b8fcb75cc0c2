//! A borrow inside a parameter

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(words: Vec<&str>) -> usize {
    words.len()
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
