//! `flatten` beside a bound

use swarm_core::prelude::*;

#[data]
struct Page {
    limit: u32,
}

/// Search the catalogue.
#[tool]
fn search(#[param(flatten, length = 1..)] page: Page) -> u32 {
    page.limit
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
