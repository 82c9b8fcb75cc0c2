//! Two flattened parameters

use swarm_core::prelude::*;

#[data]
struct Page {
    limit: u32,
}

/// Search the catalogue.
#[tool]
fn search(#[param(flatten)] page: Page, #[param(flatten)] _next: Page) -> u32 {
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
