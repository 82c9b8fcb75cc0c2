//! A flow that the subswarm lacks

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, critic};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [critic];
        swarms: [Billing];
        flow check = Billing::audti -> critic;
    }
}

fn main() {}
