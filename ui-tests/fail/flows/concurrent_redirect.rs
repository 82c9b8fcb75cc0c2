//! `concurrent` on a `=>`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage => billing concurrent;
    }
}

fn main() {}
