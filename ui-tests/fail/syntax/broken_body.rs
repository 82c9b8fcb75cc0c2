//! A syntax error in a body
//! Fix: mend the body

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(query: String) -> usize {
    let length = query.len()
    length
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
