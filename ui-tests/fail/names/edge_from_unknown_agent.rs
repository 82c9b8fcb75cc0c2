//! A misspelt agent at the start of an edge

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        traige -> billing;
    }
}

fn main() {}
