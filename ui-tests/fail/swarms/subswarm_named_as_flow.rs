//! A subswarm with the name of a flow

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, Shop, triage};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage];
        swarms: [swarm_ui_tests::Billing];
        flow Billing = triage;
    }
}

fn main() {}
