//! `flatten` on a payload

use swarm_core::prelude::*;

#[data]
struct Page {
    limit: u32,
}

/// Search the catalogue.
#[tool]
fn search(page: Page) -> u32 {
    page.limit
}

/// Helps customers.
#[agent(tools = [search])]
fn clerk(#[param(flatten)] _page: Option<Page>) -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
