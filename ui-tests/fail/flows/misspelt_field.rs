//! A misspelt field
//! Fix: use the name that the compiler suggests

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, planner};

swarm! {
    Desk() {
        agents: [planner, critic];
        flow survey = planner -> each critic(planner.question);
    }
}

fn main() {}
