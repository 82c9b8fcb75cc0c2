//! No `agents:` at all

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        start: triage;
        triage -> billing;
    }
}

fn main() {}
