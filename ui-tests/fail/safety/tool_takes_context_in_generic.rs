//! A tool that takes the context inside a generic type

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

#[data]
struct Page<T> {
    items: Vec<T>,
}

#[data]
struct Query {
    shops: Page<Shop>,
}

/// Search the catalogue.
#[tool]
fn search(query: Query) -> usize {
    query.shops.items.len()
}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Shop) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
