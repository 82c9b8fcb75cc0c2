//! A flow declared twice

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = writer;
        flow review = writer -> critic;
    }
}

fn main() {}
