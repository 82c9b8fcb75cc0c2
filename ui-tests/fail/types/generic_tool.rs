//! A generic tool

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search<T: ToString>(query: T) -> String {
    query.to_string()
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
