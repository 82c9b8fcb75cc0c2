//! Agents that lead only to each other

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, triage};

swarm! {
    Desk() {
        agents: [triage, billing, orders];
        start: triage;
        orders -> billing;
        billing -> triage;
    }
}

fn main() {}
