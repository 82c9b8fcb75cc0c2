//! A writer under `each`

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, cashier, planner, questions};

swarm! {
    Desk(ctx: Shop) {
        agents: [planner, cashier];
        flow refunds = planner -> questions -> each cashier;
    }
}

fn main() {}
