//! `until` reading an agent that is not a step

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = critic;
        flow draft = writer repeat 3 until critic.is_empty();
    }
}

fn main() {}
