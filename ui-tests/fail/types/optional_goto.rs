//! A `Goto` inside an `Option`

use swarm_core::prelude::*;
use swarm_ui_tests::billing;

/// Search the catalogue.
#[tool]
fn search() -> Option<Goto<billing>> {
    None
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
