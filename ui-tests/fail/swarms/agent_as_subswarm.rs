//! An agent in `swarms:`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage];
        swarms: [billing];
        start: triage;
        triage -> billing;
    }
}

fn main() {}
