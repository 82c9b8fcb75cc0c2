//! A flow called `new`

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow new = writer;
    }
}

fn main() {}
