//! An agent that returns nothing

use swarm_core::prelude::*;

/// Helps customers.
#[agent]
fn clerk() {}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
