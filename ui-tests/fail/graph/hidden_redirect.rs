//! A `=>` after one that is always taken

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, orders, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing, orders];
        start: triage;
        triage => billing;
        triage => orders if ctx.customer.is_some();
    }
}

fn main() {}
