//! A subswarm with a context, in a swarm without one

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Db, triage};

swarm! {
    Desk(ctx: (), db: Db) {
        agents: [triage];
        swarms: [Billing];
        start: triage;
        triage -> Billing;
    }
}

fn main() {}
