//! A tool with the name of a handoff

use swarm_core::prelude::*;
use swarm_ui_tests::billing;

/// Search the catalogue.
#[tool]
fn transfer_to_billing() {}

/// Helps customers.
#[agent(tools = [transfer_to_billing])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk, billing];
        start: clerk;
        clerk -> billing;
    }
}

fn main() {}
