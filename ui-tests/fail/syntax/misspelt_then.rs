//! A misspelt `then`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage -> billing;
        billing than back;
    }
}

fn main() {}
