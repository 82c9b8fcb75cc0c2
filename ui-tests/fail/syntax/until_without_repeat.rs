//! `until` without `repeat`

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow report = writer until writer.len() > 9;
    }
}

fn main() {}
