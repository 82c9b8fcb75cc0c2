//! A header with a type and no name

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, cashier};

swarm! {
    Desk(Shop) {
        agents: [cashier];
        start: cashier;
    }
}

fn main() {}
