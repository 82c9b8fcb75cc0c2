//! Instructions given as an option

use swarm_core::prelude::*;

/// Helps customers.
#[agent(instructions = "Help.")]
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
