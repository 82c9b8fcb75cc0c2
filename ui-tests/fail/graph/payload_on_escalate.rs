//! A required payload on `escalate`

use swarm_core::prelude::*;
use swarm_ui_tests::{disputes, triage};

swarm! {
    Desk() {
        agents: [triage, disputes];
        start: triage;
        escalate: disputes;
    }
}

fn main() {}
