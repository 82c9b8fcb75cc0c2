//! A misspelt `repeat`

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow report = writer repaet 2;
    }
}

fn main() {}
