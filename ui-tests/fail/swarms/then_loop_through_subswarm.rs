//! A `then` to a subswarm that only returns

use swarm_core::prelude::*;
use swarm_ui_tests::{triage, writer};

swarm! {
    Audit() {
        agents: [writer];
        start: writer;
        writer then end;
    }
}

swarm! {
    Desk() {
        agents: [triage];
        swarms: [Audit];
        start: triage;
        triage then Audit;
    }
}

fn main() {}
