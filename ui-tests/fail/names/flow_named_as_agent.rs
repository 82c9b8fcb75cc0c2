//! A flow with the name of an agent

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

use swarm_ui_tests::billing;

swarm! {
    Desk() {
        agents: [triage, billing];
        flow billing = triage;
    }
}

fn main() {}
