//! A step that does not take what a subswarm's flow gives

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, critic};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [critic];
        swarms: [Billing];
        flow check = Billing::audit -> critic;
    }
}

fn main() {}
