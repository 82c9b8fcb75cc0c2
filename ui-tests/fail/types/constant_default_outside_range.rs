//! A constant default outside its range

use swarm_core::prelude::*;

const LIMIT: u32 = 0;

/// Search the catalogue.
#[tool]
fn search(#[param(default = LIMIT, range = 1..)] limit: u32) -> u32 {
    limit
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
