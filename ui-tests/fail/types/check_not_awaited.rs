//! A `check` that lacks its `.await`

use swarm_core::prelude::*;

async fn may_refund(_euros: u32) -> Result<(), ToolError> {
    Ok(())
}

/// Refund an order.
#[tool(check = may_refund(euros))]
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
