//! A subswarm that is listed twice

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, triage};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage];
        swarms: [Billing, Billing];
        start: triage;
        triage -> Billing;
    }
}

fn main() {}
