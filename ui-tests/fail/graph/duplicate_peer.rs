//! An agent twice in `peers`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        peers: [triage, billing, triage];
    }
}

fn main() {}
