//! A misspelt word after `with`

use swarm_core::prelude::*;
use swarm_ui_tests::{triage, writer};

swarm! {
    Desk() {
        agents: [triage, writer];
        start: triage;
        triage -> report with histroy;
        flow report = writer;
    }
}

fn main() {}
