//! An `alias` that is the tool's own name

use swarm_core::prelude::*;

/// Refund an order.
#[tool(alias = "refund")]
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
