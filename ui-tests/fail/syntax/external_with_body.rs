//! An `external` tool with a body

use swarm_core::prelude::*;

/// Let the customer choose a seat.
#[tool(external)]
fn pick_seat(_flight: &str) -> u8 {
    14
}

/// Helps customers.
#[agent(tools = [pick_seat])]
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
