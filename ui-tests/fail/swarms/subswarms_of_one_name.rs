//! Two subswarms of one name

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, Shop, triage};

mod other {
    #[allow(dead_code)]
    pub type Billing = swarm_ui_tests::Press;
}

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage];
        swarms: [swarm_ui_tests::Billing, other::Billing];
        start: triage;
        triage -> Billing;
    }
}

fn main() {}
