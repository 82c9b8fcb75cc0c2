//! A misspelt `flow`

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flwo report = writer;
    }
}

fn main() {}
