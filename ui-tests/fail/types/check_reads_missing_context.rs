//! A `check` that reads a `ctx` which the tool does not take

use swarm_core::prelude::*;

/// Refund an order.
#[tool(check = ctx.may_refund(euros))]
fn refund(euros: u32) {}

/// Helps customers.
#[agent(tools = [refund])]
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
