//! A field that a step's output does not have
//! Fix: use a field of the step's `output` type

use swarm_core::prelude::*;
use swarm_ui_tests::planner;

swarm! {
    Desk() {
        agents: [planner];
        flow plan = planner repeat 3 until planner.approved;
    }
}

fn main() {}
