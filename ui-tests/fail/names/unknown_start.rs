//! A misspelt agent in `start`

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage];
        start: triag;
    }
}

fn main() {}
