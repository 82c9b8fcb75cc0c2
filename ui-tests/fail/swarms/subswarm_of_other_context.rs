//! A subswarm whose context is no part of ours

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, School, triage};

swarm! {
    Desk(ctx: School, db: Db) {
        agents: [triage];
        swarms: [Billing];
        start: triage;
        triage -> Billing;
        flow check = Billing::audit;
    }
}

fn main() {}
