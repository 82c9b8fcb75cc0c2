//! A name in `agents:` that is not in scope
//! Fix: define or import the agent

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage, shipping];
        start: triage;
        triage -> shipping;
    }
}

fn main() {}
