//! A `concurrent` edge to a flow with a `user` step

use swarm_core::prelude::*;
use swarm_ui_tests::{triage, writer};

swarm! {
    Desk() {
        agents: [triage, writer];
        start: triage;
        triage -> ask concurrent;
        flow ask = writer -> user;
    }
}

fn main() {}
