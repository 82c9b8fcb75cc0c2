//! A tool that takes the context as a field

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

#[data]
struct Query {
    shop: Shop,
}

/// Search the catalogue.
#[tool]
fn search(query: Query) -> u32 {
    query.shop.refunds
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
