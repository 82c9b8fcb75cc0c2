//! A misspelt type in a signature
//! Fix: correct or import the type

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(skus: Vec<Skuu>) -> usize {
    skus.len()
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
