//! `requires` on the start agent

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing];
        start: triage;
        triage -> billing;
        triage requires ctx.customer.is_some();
    }
}

fn main() {}
