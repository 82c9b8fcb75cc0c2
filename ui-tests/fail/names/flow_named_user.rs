//! A flow called by a reserved word

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow user = writer;
    }
}

fn main() {}
