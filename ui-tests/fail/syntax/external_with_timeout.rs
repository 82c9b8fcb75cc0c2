//! `external` together with `timeout`

use swarm_core::prelude::*;

/// Let the customer choose a seat.
#[tool(external, timeout = "5m")]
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
