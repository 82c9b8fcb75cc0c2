//! Two subswarms of one name

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, Shop, triage};

mod other {
    pub use swarm_ui_tests::Press as Billing;
}

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage];
        swarms: [Billing, other::Billing];
        start: triage;
        triage -> Billing;
    }
}

fn main() {}
