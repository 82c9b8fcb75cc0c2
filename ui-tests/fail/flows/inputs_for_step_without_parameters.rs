//! Named inputs for a step without parameters

use swarm_core::prelude::*;
use swarm_ui_tests::{triage, writer};

swarm! {
    Desk() {
        agents: [triage, writer];
        flow report = triage -> writer(triage);
    }
}

fn main() {}
