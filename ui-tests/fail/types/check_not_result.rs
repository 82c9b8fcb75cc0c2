//! A `check` that is a `bool`

use swarm_core::prelude::*;

/// Refund an order.
#[tool(check = euros < 500)]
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
