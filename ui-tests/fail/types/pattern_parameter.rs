//! A pattern in place of a parameter's name

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search((from, to): (u32, u32)) -> u32 {
    to - from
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
