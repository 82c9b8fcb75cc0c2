//! Several mistakes, which are reported together
//! Errors: 5

use swarm_core::prelude::*;
use swarm_ui_tests::{disputes, tracker, triage, writer};

/// Search the catalogue.
#[tool]
fn search(#[param(default = 0, range = 1..=9)] limit: u32) -> u32 {
    limit
}

swarm! {
    Desk() {
        agents: [triage, tracker, disputes, writer];
        start: triage;
        triage -> traker;
        triage then disputes;
        flow report = writer repeat 0;
    }
}

fn main() {}
