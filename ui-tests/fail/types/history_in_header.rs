//! `History` in the header

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, triage};

swarm! {
    Desk(ctx: Shop, history: History) {
        agents: [triage];
        start: triage;
    }
}

fn main() {}
