//! A plain function in `tools`
//! Fix: put `#[tool]` on the function

use swarm_core::prelude::*;

fn search() {}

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
