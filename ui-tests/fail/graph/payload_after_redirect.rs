//! A required payload after `=>`

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, disputes, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, disputes];
        start: triage;
        triage => disputes if ctx.refunds > 2;
    }
}

fn main() {}
