//! A step whose dependency is missing

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, look_up};

swarm! {
    Desk(ctx: Shop) {
        flow find = look_up;
    }
}

fn main() {}
