//! A lone brace in a `when` text

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing];
        start: triage;
        triage -> billing when "{ctx.refunds refunds so far";
    }
}

fn main() {}
