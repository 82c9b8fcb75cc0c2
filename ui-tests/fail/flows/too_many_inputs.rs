//! More outputs than parameters

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, triage, writer};

swarm! {
    Desk() {
        agents: [writer, triage, critic];
        flow review = writer, triage -> critic;
    }
}

fn main() {}
