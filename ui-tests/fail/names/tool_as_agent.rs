//! A tool in `agents:`

use swarm_core::prelude::*;
use swarm_ui_tests::{look_up, triage};

swarm! {
    Desk() {
        agents: [triage, look_up];
        start: triage;
        triage -> look_up;
    }
}

fn main() {}
