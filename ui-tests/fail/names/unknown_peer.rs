//! A misspelt agent in `peers`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, triage};

swarm! {
    Desk() {
        agents: [triage, billing, orders];
        start: triage;
        peers: [triage, billing, order];
    }
}

fn main() {}
