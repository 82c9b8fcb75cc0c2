//! An agent without a doc comment

use swarm_core::prelude::*;

#[agent]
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
