//! An `Option` in a `when` text
//! Fix: write `{ctx.customer:?}`

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing];
        start: triage;
        triage -> billing when "{ctx.customer} owes money";
    }
}

fn main() {}
