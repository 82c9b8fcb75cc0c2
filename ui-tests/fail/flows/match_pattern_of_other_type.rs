//! A pattern of another type
//! Fix: use patterns of the type that the `match` looks at

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, writer};

swarm! {
    Desk() {
        agents: [writer, billing, orders];
        flow handle = writer -> match writer.len() { true => billing, _ => orders };
    }
}

fn main() {}
