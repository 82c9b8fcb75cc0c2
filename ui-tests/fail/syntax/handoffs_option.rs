//! Handoffs given as an option

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

/// Helps customers.
#[agent(handoffs = [triage, billing])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk, triage, billing];
        start: clerk;
    }
}

fn main() {}
