//! A `concurrent` edge to a flow that can write the context

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, cashier, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, cashier];
        start: triage;
        triage -> pay concurrent;
        flow pay = cashier;
    }
}

fn main() {}
