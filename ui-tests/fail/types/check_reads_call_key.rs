//! A `check` that reads the `CallKey`

use swarm_core::prelude::*;

fn is_new(_key: &CallKey) -> Result<(), ToolError> {
    Ok(())
}

/// Refund an order.
#[tool(check = is_new(key))]
fn refund(key: &CallKey) {}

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
