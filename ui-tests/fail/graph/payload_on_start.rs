//! A required payload on the start agent

use swarm_core::prelude::*;
use swarm_ui_tests::disputes;

swarm! {
    Desk() {
        agents: [disputes];
        start: disputes;
    }
}

fn main() {}
