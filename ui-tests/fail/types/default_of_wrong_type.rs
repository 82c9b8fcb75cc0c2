//! A default of the wrong type
//! Fix: write a value of the parameter's type

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(#[param(default = "ten")] limit: u32) -> u32 {
    limit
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
