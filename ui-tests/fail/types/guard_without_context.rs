//! A guard that reads `ctx`, in a swarm without one

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage -> billing if ctx.refunds > 0;
        billing requires ctx.customer.is_some();
    }
}

fn main() {}
