//! An agent that is used twice and not listed

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage -> billing;
        triage -> orders;
        orders -> triage;
    }
}

fn main() {}
