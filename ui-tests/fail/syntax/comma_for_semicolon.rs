//! A comma between statements

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage],
        start: triage;
    }
}

fn main() {}
