//! A payload that is the context

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, triage};

/// Helps customers.
#[agent]
fn clerk(shop: Shop) -> String {
    format!("Help {:?}.", shop.customer)
}

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, clerk];
        start: triage;
        triage -> clerk;
    }
}

fn main() {}
