//! A reserved word as an agent's `name`

use swarm_core::prelude::*;

/// Helps customers.
#[agent(name = "end")]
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
