//! An agent that nothing leads to

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, triage};

swarm! {
    Desk() {
        agents: [triage, billing, orders];
        start: triage;
        triage -> billing;
    }
}

fn main() {}
