//! An agent that returns a `Result`

use swarm_core::prelude::*;

/// Helps customers.
#[agent]
async fn clerk() -> Result<String, ToolError> {
    Ok("Help.".to_owned())
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
