//! An agent listed twice

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing, triage];
        start: triage;
        triage -> billing;
    }
}

fn main() {}
