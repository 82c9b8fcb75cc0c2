//! A swarm that lists itself

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage];
        swarms: [Desk];
        start: triage;
        triage -> Desk;
    }
}

fn main() {}
