//! An agent in `untrusted:`

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage];
        start: triage;
        untrusted: [triage];
    }
}

fn main() {}
