//! `match` without arms

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow handle = writer -> match writer.len() {};
    }
}

fn main() {}
