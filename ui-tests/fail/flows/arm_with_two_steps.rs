//! An arm with two steps

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, critic, orders, writer};

swarm! {
    Desk() {
        agents: [writer, critic, billing, orders];
        flow handle = writer -> match writer.len() { 0 => billing -> critic, _ => orders };
    }
}

fn main() {}
