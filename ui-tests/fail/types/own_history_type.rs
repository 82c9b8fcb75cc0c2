//! A dependency of the user's that is called `History`

use swarm_core::prelude::*;

struct History;

/// Search the catalogue.
#[tool]
fn search(_history: &History) {}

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
