//! A type as a step

use swarm_core::prelude::*;
use swarm_ui_tests::{Plan, critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = writer -> Plan -> critic;
    }
}

fn main() {}
