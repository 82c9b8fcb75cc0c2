//! Something other than an agent in a `Goto`

use swarm_core::prelude::*;
use swarm_ui_tests::{Plan, billing};

/// Search the catalogue.
#[tool]
fn search() -> Goto<(billing, Plan)> {
    billing::goto("To billing.")
}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
