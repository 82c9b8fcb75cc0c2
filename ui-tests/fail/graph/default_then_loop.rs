//! A `default then` that never gets to the user

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage then billing;
        default then triage;
    }
}

fn main() {}
