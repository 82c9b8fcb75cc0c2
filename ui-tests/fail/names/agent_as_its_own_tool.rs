//! An agent among its own tools

use swarm_core::prelude::*;

/// Helps customers.
#[agent(tools = [clerk])]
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
