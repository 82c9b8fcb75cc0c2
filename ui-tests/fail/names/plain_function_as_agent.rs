//! A plain function in `agents:`
//! Fix: put `#[agent]` on the function

use swarm_core::prelude::*;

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
