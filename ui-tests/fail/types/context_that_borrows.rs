//! A context with a `&str` in it

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

#[data]
#[derive(Clone)]
struct Visit {
    language: &'static str,
}

swarm! {
    Desk(ctx: Visit) {
        agents: [triage];
        start: triage;
    }
}

fn main() {}
