//! `until` reads one arm

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, writer};

swarm! {
    Desk() {
        agents: [writer, billing, orders];
        flow handle = writer -> match writer.len() { 0 => billing, _ => orders } repeat 2 until billing.is_empty();
    }
}

fn main() {}
