//! An output of the wrong type

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, planner};

swarm! {
    Desk() {
        agents: [planner, critic];
        flow review = planner -> critic;
    }
}

fn main() {}
