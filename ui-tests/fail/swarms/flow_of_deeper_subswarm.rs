//! A flow two swarms down

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop};

swarm! {
    Desk(ctx: Shop, db: Db) {
        swarms: [Billing];
        flow check = Billing::Fraud::audit;
    }
}

fn main() {}
