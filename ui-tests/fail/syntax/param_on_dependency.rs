//! `#[param]` on something that the model does not supply

use swarm_core::prelude::*;
use swarm_ui_tests::Db;

/// Search the catalogue.
#[tool]
fn search(#[param(default)] _db: &Db) {}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: (), db: Db) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
