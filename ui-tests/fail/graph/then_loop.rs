//! A loop of `then` with no way out

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage then billing;
        billing then triage;
    }
}

fn main() {}
