//! An `or` on an edge

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, writer};

swarm! {
    Desk() {
        agents: [writer, billing, orders];
        start: writer;
        writer -> billing or orders;
    }
}

fn main() {}
