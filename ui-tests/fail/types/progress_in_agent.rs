//! A `ToolProgress` in an agent

use swarm_core::prelude::*;

/// Helps customers.
#[agent]
fn clerk(progress: &ToolProgress) -> &'static str {
    progress.report("Thinking.");
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
