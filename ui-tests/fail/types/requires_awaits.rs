//! A `requires` that awaits

use swarm_core::prelude::*;

async fn is_open() -> bool {
    true
}

/// Refund an order.
#[tool(requires = is_open().await)]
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
