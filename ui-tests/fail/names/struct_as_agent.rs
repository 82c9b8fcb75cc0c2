//! A type in `agents:`

use swarm_core::prelude::*;
use swarm_ui_tests::{Plan, triage};

swarm! {
    Desk() {
        agents: [triage, Plan];
        start: triage;
    }
}

fn main() {}
