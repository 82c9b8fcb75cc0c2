//! An `external` tool that takes `&mut ctx`

use swarm_core::prelude::*;

/// Let the customer choose a seat.
#[tool(external)]
fn pick_seat(ctx: &mut u32) -> u8;

/// Helps customers.
#[agent(tools = [pick_seat])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: u32) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
