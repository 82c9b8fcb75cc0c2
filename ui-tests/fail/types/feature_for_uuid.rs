//! A `Uuid` without its cargo feature

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(_id: uuid::Uuid) {}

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
