//! A misspelt step
//! Fix: take the suggested name, or import the tool

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = writer -> critik;
    }
}

fn main() {}
