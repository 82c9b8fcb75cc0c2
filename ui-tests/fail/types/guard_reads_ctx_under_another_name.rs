//! `ctx` in a guard, where the header has another name

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(shop: Shop) {
        agents: [triage, billing];
        start: triage;
        triage -> billing if ctx.customer.is_some();
    }
}

fn main() {}
