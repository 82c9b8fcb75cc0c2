//! Arms without a comma

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, writer};

swarm! {
    Desk() {
        agents: [writer, billing, orders];
        flow handle = writer -> match writer.len() { 0 => billing 1.. => orders };
    }
}

fn main() {}
