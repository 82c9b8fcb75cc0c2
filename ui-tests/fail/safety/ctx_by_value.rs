//! `ctx` by value

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

/// Search the catalogue.
#[tool]
fn search(ctx: Shop) -> u32 {
    ctx.refunds
}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Shop) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
