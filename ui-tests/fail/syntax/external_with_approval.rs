//! `external` together with `approval`

use swarm_core::prelude::*;

/// Let the customer choose a seat.
#[tool(external, approval)]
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
