//! A reference in the header

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, cashier};

swarm! {
    Desk(ctx: &mut Shop) {
        agents: [cashier];
        start: cashier;
    }
}

fn main() {}
