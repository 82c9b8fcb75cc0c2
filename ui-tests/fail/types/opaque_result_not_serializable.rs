//! An `impl Trait` result that cannot be serialised

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search() -> impl std::fmt::Display {
    "Found."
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
