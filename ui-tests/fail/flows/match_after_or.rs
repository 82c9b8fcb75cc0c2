//! A `match` after `or`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, writer};

swarm! {
    Desk() {
        agents: [writer, billing, orders];
        flow handle = writer -> billing or match writer.len() { _ => orders };
    }
}

fn main() {}
