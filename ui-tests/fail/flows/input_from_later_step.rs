//! An input that is not an earlier step

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, triage, writer};

swarm! {
    Desk() {
        agents: [triage, writer, critic];
        flow review = triage -> critic(writer) -> writer;
    }
}

fn main() {}
