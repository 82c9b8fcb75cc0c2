//! An agent as a step, missing from `agents:`

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer];
        flow review = writer -> critic;
    }
}

fn main() {}
