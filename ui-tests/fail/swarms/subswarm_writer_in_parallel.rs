//! A subswarm's flow that writes the context beside another writer

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, cashier};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [cashier];
        swarms: [Billing];
        flow check = cashier, Billing::pay;
    }
}

fn main() {}
