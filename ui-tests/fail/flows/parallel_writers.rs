//! Two writers of the context in one stage

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, cashier, refund};

swarm! {
    Desk(ctx: Shop) {
        agents: [cashier];
        flow refunds = cashier, refund;
    }
}

fn main() {}
