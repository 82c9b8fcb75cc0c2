//! A reserved word as an alias

use swarm_core::prelude::*;

/// Helps customers.
#[agent(alias = "user")]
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
