//! Two tools with one name

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, look_up};

/// Search the catalogue.
#[tool(name = "look_up")]
fn search() {}

/// Helps customers.
#[agent(tools = [look_up, search])]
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
