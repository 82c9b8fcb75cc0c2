//! An `if` in place of a `match`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, writer};

swarm! {
    Desk() {
        agents: [writer, billing, orders];
        flow handle = writer -> if writer.is_empty() { billing } else { orders };
    }
}

fn main() {}
