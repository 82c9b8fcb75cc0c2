//! A flow where only an agent can stand

use swarm_core::prelude::*;
use swarm_ui_tests::{triage, writer};

swarm! {
    Desk() {
        agents: [triage, writer];
        start: triage;
        triage then report;
        flow report = writer;
    }
}

fn main() {}
