//! Two `then` rules for one agent

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage -> billing;
        billing then back;
        billing then end;
    }
}

fn main() {}
