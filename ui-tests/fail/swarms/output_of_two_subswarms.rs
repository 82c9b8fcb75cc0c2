//! An output whose name two subswarms' flows share

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Press, Shop};

swarm! {
    Desk(ctx: Shop, db: Db) {
        swarms: [Billing, Press];
        flow check = Billing::audit -> Press::audit yield audit;
    }
}

fn main() {}
