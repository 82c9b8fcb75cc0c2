//! A function name that is not ASCII

use swarm_core::prelude::*;

/// Helps customers.
#[agent]
fn käufer() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [käufer];
        start: käufer;
    }
}

fn main() {}
