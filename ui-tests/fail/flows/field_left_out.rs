//! A dot with no field after it
//! Fix: name one of the fields that the compiler lists

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, planner};

swarm! {
    Desk() {
        agents: [planner, critic];
        flow survey = planner -> each critic(planner.);
    }
}

fn main() {}
