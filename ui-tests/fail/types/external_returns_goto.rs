//! An `external` tool that returns a `Goto`

use swarm_core::prelude::*;

/// Let the customer choose a seat.
#[tool(external)]
fn pick_seat(flight: &str) -> Goto;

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
