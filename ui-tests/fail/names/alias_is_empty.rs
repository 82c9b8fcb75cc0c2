//! An empty `alias`

use swarm_core::prelude::*;

/// Refund an order.
#[tool(alias = "")]
fn refund(_euros: u32) {}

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
