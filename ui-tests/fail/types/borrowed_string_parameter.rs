//! `&String` for something that the model should supply

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(query: &String) -> usize {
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
