//! A jump to an agent outside the swarm

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, doorman};

swarm! {
    Desk(ctx: Shop) {
        agents: [doorman];
        start: doorman;
    }
}

fn main() {}
