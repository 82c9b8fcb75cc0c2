//! A dependency that the header does not list

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, look_up, tracker};

/// Helps customers.
#[agent(tools = [look_up])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Shop) {
        agents: [tracker, clerk];
        start: tracker;
        tracker -> clerk;
    }
}

fn main() {}
