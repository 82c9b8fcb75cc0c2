//! An agent that returns a `Result` of something other than text

use swarm_core::prelude::*;

/// Helps customers.
#[agent]
async fn clerk() -> Result<usize, ToolError> {
    Ok(1)
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
