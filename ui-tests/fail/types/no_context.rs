//! A header without the context

use swarm_core::prelude::*;
use swarm_ui_tests::cashier;

swarm! {
    Desk() {
        agents: [cashier];
        start: cashier;
    }
}

fn main() {}
