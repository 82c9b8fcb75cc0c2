//! An agent that no flow uses, in a swarm of flows

use swarm_core::prelude::*;
use swarm_ui_tests::{triage, writer};

swarm! {
    Desk() {
        agents: [writer, triage];
        flow report = writer;
    }
}

fn main() {}
