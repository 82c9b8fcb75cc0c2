//! A whole swarm as a step

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, triage};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage];
        swarms: [Billing];
        flow check = triage -> Billing;
    }
}

fn main() {}
