//! A field of an output that has none
//! Fix: give the agent an `output = …` with that field

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = writer -> critic(writer.title);
    }
}

fn main() {}
