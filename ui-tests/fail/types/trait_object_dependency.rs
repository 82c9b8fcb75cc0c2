//! A bare trait object as a dependency

use swarm_core::prelude::*;

trait Index {}

/// Search the catalogue.
#[tool]
fn search(_index: &dyn Index) {}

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
