//! A dependency that threads cannot share

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, triage};

swarm! {
    Desk(ctx: Shop, hits: std::cell::Cell<u32>) {
        agents: [triage];
        start: triage;
    }
}

fn main() {}
