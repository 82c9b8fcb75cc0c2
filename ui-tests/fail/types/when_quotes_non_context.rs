//! A `when` text that quotes something else

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, billing, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage, billing];
        start: triage;
        triage -> billing when "{customer} owes money";
    }
}

fn main() {}
