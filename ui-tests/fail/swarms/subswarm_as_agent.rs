//! A swarm in `agents:`

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, triage};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage, Billing];
        start: triage;
        triage -> Billing;
    }
}

fn main() {}
