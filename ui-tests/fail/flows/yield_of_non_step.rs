//! `yield` of something that is not a step

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, triage, writer};

swarm! {
    Desk() {
        agents: [writer, critic, triage];
        start: triage;
        flow review = writer -> critic yield triage;
    }
}

fn main() {}
