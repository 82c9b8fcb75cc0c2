//! A context that cannot be saved

use swarm_core::prelude::*;

#[derive(Clone)]
struct Cart;

/// Helps customers.
#[agent]
fn clerk(_ctx: &Cart) -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Cart) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
