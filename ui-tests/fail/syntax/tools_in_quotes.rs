//! A tool in quotes

use swarm_core::prelude::*;

/// Helps customers.
#[agent(tools = ["search"])]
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
