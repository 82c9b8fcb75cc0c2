//! `&mut ctx` in an agent

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

/// Helps customers.
#[agent]
fn clerk(ctx: &mut Shop) -> &'static str {
    ctx.refunds = 0;
    "Help."
}

swarm! {
    Desk(ctx: Shop) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
