//! `&mut ctx` in a `concurrent` tool

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

/// Search the catalogue.
#[tool(concurrent)]
fn search(ctx: &mut Shop) {
    ctx.refunds = 0;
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
