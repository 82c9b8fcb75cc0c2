//! A parameter name that some provider would refuse

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search(größe: u32) -> u32 {
    größe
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
