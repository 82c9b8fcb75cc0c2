//! A guard that is not a `bool`
//! Fix: write a condition, such as `ctx.customer.is_some()`

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing];
        start: triage;
        triage -> billing if ctx.customer;
    }
}

fn main() {}
