//! A condition on `then`

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing];
        start: triage;
        triage then billing if ctx.refunds > 0;
    }
}

fn main() {}
