//! `each` after something that is not a list

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, planner};

swarm! {
    Desk() {
        agents: [planner, critic];
        flow review = planner -> each critic;
    }
}

fn main() {}
