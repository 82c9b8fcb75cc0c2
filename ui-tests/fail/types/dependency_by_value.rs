//! A dependency without its `&`

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, Shop};

/// Search the catalogue.
#[tool]
fn search(_db: Db) {}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
