//! A tool with no body that is not `external`

use swarm_core::prelude::*;

/// Let the customer choose a seat.
#[tool]
fn pick_seat(flight: &str) -> u8;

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
