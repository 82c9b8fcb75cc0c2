//! `repeat 0`

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = writer -> critic repeat 0;
    }
}

fn main() {}
