//! The context under another name than `ctx`

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

/// Search the catalogue.
#[tool]
fn search(shop: &Shop) -> u32 {
    shop.refunds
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
