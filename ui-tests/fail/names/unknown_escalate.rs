//! A misspelt agent in `escalate`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        escalate: billling;
    }
}

fn main() {}
