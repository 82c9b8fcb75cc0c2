//! An item written for another context

use swarm_core::prelude::*;
use swarm_ui_tests::{School, cashier, triage};

swarm! {
    Desk(ctx: School) {
        agents: [triage, cashier];
        start: triage;
        triage -> cashier;
    }
}

fn main() {}
