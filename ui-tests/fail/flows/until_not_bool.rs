//! An `until` that is not a `bool`
//! Fix: write a condition over the output

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = writer -> critic repeat 3 until critic;
    }
}

fn main() {}
