//! A handoff to a swarm of flows alone

use swarm_core::prelude::*;
use swarm_ui_tests::{Press, triage};

swarm! {
    Desk() {
        agents: [triage];
        swarms: [Press];
        start: triage;
        triage -> Press;
    }
}

fn main() {}
