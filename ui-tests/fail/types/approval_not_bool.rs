//! An `approval` that is not a `bool`
//! Fix: write a condition, such as `amount > 100`

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool(approval = amount)]
fn search(amount: u32) {}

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
