//! A context field that does not exist, in a guard
//! Fix: use a field of the context

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing];
        start: triage;
        triage -> billing if ctx.custmer.is_some();
    }
}

fn main() {}
