//! An input from a fallback

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic, billing];
        flow review = writer or billing -> critic(billing);
    }
}

fn main() {}
