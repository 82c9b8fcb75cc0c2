//! A nested flow whose result does not fit

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, planner, writer};

swarm! {
    Desk() {
        agents: [planner, writer, critic];
        flow both = planner, writer;
        flow review = both -> critic;
    }
}

fn main() {}
