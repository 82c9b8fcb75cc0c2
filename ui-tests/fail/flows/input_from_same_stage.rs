//! An input from the same stage

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, triage, writer};

swarm! {
    Desk() {
        agents: [triage, writer, critic];
        flow review = triage -> writer, critic(writer);
    }
}

fn main() {}
