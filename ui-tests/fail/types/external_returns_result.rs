//! An `external` tool that returns a `Result`

use swarm_core::prelude::*;

/// Let the customer choose a seat.
#[tool(external)]
fn pick_seat(flight: &str) -> Result<u8, ToolError>;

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
