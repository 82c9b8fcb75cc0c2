//! An arrow with no step after it

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow report = writer ->;
    }
}

fn main() {}
