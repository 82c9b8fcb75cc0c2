//! An agent in `tools`

use swarm_core::prelude::*;
use swarm_ui_tests::billing;

/// Helps customers.
#[agent(tools = [billing])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk, billing];
        start: clerk;
    }
}

fn main() {}
