//! A `ToolProgress` in a condition

use swarm_core::prelude::*;

fn asks(_: &ToolProgress) -> bool {
    true
}

/// Search the catalogue.
#[tool(approval = asks(progress))]
fn search(progress: &ToolProgress) {}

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
