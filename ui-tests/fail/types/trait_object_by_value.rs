//! A trait object without its `&`

use std::sync::Arc;

use swarm_core::prelude::*;

trait Db: Send + Sync {}

/// Search the catalogue.
#[tool]
fn search(_db: Arc<dyn Db>) {}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: (), db: Arc<dyn Db>) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
