//! A parameter without a schema

use swarm_core::prelude::*;

struct Sku;

/// Search the catalogue.
#[tool]
fn search(_sku: Sku) {}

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
