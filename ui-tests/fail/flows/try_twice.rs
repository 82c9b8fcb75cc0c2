//! `try` twice

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow draft = try try writer;
    }
}

fn main() {}
