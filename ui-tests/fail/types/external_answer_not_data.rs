//! An `external` tool whose answer is not data

use swarm_core::prelude::*;

struct Seat;

/// Let the customer choose a seat.
#[tool(external)]
fn pick_seat(flight: &str) -> Seat;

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
