//! A required payload after `then`

use swarm_core::prelude::*;
use swarm_ui_tests::{disputes, triage};

swarm! {
    Desk() {
        agents: [triage, disputes];
        start: triage;
        triage then disputes;
    }
}

fn main() {}
