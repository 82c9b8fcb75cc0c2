//! A schema from another version of schemars

use swarm_core::prelude::*;

/// Stands for the trait of that other version.
trait JsonSchema {}

#[derive(swarm_core::serde::Deserialize)]
#[serde(crate = "swarm_core::serde")]
struct Sku;

impl JsonSchema for Sku {}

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
