//! A type in `tools`

use swarm_core::prelude::*;
use swarm_ui_tests::Db;

/// Helps customers.
#[agent(tools = [Db])]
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
