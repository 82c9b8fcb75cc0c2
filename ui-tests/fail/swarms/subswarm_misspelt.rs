//! A misspelt subswarm

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, triage};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage];
        swarms: [Billing];
        start: triage;
        triage -> Biling;
    }
}

fn main() {}
