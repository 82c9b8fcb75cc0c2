//! A mistake in a subswarm, which is reported only there

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage, writer};

swarm! {
    Audit() {
        agents: [writer, billing];
        start: writer;
    }
}

swarm! {
    Desk() {
        agents: [triage];
        swarms: [Audit];
        start: triage;
        triage -> Audit;
    }
}

fn main() {}
