//! A `->` from an agent that never speaks

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, triage};

swarm! {
    Desk() {
        agents: [triage, billing, orders];
        start: triage;
        triage => billing;
        triage -> orders;
    }
}

fn main() {}
