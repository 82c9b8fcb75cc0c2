//! A list of a type without a schema

use swarm_core::prelude::*;

struct Sku;

/// Search the catalogue.
#[tool]
fn search(skus: Option<Vec<Sku>>) -> bool {
    skus.is_some()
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
