//! No `start`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        triage -> billing;
    }
}

fn main() {}
