//! A misspelt statement

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agent: [triage];
        start: triage;
    }
}

fn main() {}
