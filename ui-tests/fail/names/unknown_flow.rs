//! A misspelt flow

use swarm_core::prelude::*;
use swarm_ui_tests::{triage, writer};

swarm! {
    Desk() {
        agents: [triage, writer];
        start: triage;
        triage -> reprot;
        flow report = writer;
    }
}

fn main() {}
