//! A second writer behind a nested flow

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, cashier, refund, writer};

swarm! {
    Desk(ctx: Shop) {
        agents: [cashier, writer];
        flow inner = writer -> refund;
        flow outer = cashier, inner;
    }
}

fn main() {}
