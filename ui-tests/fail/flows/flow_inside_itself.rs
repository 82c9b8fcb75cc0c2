//! A flow inside itself

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow report = writer -> report;
    }
}

fn main() {}
