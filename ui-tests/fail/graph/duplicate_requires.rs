//! Two `requires` for one agent

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing];
        start: triage;
        triage -> billing;
        billing requires ctx.customer.is_some();
        billing requires ctx.refunds < 3;
    }
}

fn main() {}
