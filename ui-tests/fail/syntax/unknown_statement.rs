//! A statement that does not exist

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage];
        entry: triage;
    }
}

fn main() {}
