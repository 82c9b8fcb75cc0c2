//! A `CallKey` in a condition

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool(approval = key.as_str().is_empty())]
fn search(key: &CallKey) {}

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
