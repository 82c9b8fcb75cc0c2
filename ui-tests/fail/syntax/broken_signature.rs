//! A syntax error in a signature
//! Fix: mend the signature

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(query String) -> String {
    query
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
