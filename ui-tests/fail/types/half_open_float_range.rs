//! A range of floats that excludes its end

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(#[param(range = 0..1)] weight: f64) -> f64 {
    weight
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
