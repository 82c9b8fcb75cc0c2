//! An agent listed under two names
//! Fix: list it once

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

use swarm_ui_tests::triage as greeter;

swarm! {
    Desk() {
        agents: [triage, greeter];
        start: triage;
        triage -> greeter;
    }
}

fn main() {}
