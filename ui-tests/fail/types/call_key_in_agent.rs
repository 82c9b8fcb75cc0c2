//! A `CallKey` in an agent

use swarm_core::prelude::*;

/// Helps customers.
#[agent]
fn clerk(key: &CallKey) -> String {
    key.to_string()
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
