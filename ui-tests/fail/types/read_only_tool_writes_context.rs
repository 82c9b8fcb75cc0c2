//! A `read_only` tool that takes `&mut ctx`

use swarm_core::prelude::*;

/// Refund an order.
#[tool(read_only)]
fn refund(ctx: &mut u32) {
    *ctx += 1;
}

/// Helps customers.
#[agent(tools = [refund])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: u32) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
