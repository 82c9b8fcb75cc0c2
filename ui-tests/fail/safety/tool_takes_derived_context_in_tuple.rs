//! A context with its own derives, taken from the model beside a `#[data]` type

use swarm_core::prelude::*;

use swarm_core::schemars::JsonSchema;
use swarm_core::serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(crate = "swarm_core::serde")]
#[schemars(crate = "swarm_core::schemars")]
struct Cart;

#[data]
struct Aisle;

/// Search the catalogue.
#[tool]
fn search(_place: (Aisle, Cart)) {}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Cart) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
