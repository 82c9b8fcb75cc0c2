//! A model given as an option

use swarm_core::prelude::*;

/// Helps customers.
#[agent(model = "small")]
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
