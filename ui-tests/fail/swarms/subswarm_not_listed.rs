//! A flow of a swarm that is not in `swarms:`

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage];
        flow check = triage -> swarm_ui_tests::Billing::audit;
    }
}

fn main() {}
