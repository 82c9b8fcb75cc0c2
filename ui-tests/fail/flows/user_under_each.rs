//! `user` under `each`

use swarm_core::prelude::*;
use swarm_ui_tests::{planner, questions};

swarm! {
    Desk() {
        agents: [planner];
        flow ask = planner -> questions -> each user;
    }
}

fn main() {}
