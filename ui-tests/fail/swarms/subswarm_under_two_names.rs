//! One subswarm under two names
//! Fix: List it once.

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, triage};

type Money = Billing;

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage];
        swarms: [Billing, Money];
        start: triage;
        triage -> Billing;
        triage -> Money;
    }
}

fn main() {}
