//! A dependency of a subswarm that the header does not list

use swarm_core::prelude::*;
use swarm_ui_tests::{Billing, Shop, triage};

swarm! {
    Desk(ctx: Shop) {
        agents: [triage];
        swarms: [Billing];
        start: triage;
        triage -> Billing;
        flow check = Billing::audit;
    }
}

fn main() {}
