//! Two flows inside each other

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow draft = writer -> review;
        flow review = critic -> draft;
    }
}

fn main() {}
