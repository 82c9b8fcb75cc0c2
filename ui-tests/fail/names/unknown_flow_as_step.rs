//! A misspelt flow, as a step
//! Fix: take the suggested name

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow draft = writer;
        flow review = drafy -> critic;
    }
}

fn main() {}
