//! A subswarm that is not in scope
//! Fix: Import it, or write its path.

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, Shop, triage};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage];
        swarms: [Billing];
        start: triage;
        triage -> Billing;
        flow check = Billing::audit;
    }
}

fn main() {}
