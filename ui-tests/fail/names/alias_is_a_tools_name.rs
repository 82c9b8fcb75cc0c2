//! An alias that is the name of another of the agent's tools

use swarm_core::prelude::*;

/// Refunds an order.
#[tool]
fn refund() {}

/// Refunds a part of an order.
#[tool(alias = "refund")]
fn refund_part() {}

/// Helps customers.
#[agent(tools = [refund, refund_part])]
fn clerk() -> &'static str {
    "Help."
}

/// Handles complaints.
#[agent(tools = [refund, refund_part])]
fn manager() -> &'static str {
    "Soothe."
}

swarm! {
    Desk() {
        agents: [clerk, manager];
        start: clerk;
        clerk -> manager;
    }
}

fn main() {}
