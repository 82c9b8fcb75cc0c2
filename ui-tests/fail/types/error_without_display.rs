//! An error type that cannot be logged

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search() -> Result<String, ()> {
    Err(())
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
