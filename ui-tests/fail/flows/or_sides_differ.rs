//! Sides of an `or` that give different types

use swarm_core::prelude::*;
use swarm_ui_tests::{planner, writer};

swarm! {
    Desk() {
        agents: [planner, writer];
        flow draft = writer or planner;
    }
}

fn main() {}
