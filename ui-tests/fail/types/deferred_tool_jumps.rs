//! A `deferred` tool that returns a `Goto`

use swarm_core::prelude::*;

/// Refund an order.
#[tool(approval, deferred)]
fn refund(_euros: u32) -> Goto {
    Goto::end("Refunded.")
}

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
