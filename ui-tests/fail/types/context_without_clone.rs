//! A context that cannot be copied

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

#[data]
struct Cart;

swarm! {
    Desk(ctx: Cart) {
        agents: [triage];
        start: triage;
    }
}

fn main() {}
