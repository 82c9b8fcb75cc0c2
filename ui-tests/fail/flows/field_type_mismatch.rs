//! A field of the wrong type

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, planner};

swarm! {
    Desk() {
        agents: [planner, critic];
        flow survey = planner -> critic(planner.questions);
    }
}

fn main() {}
