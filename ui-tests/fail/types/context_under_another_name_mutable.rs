//! The context by `&mut`, under another name

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

/// Search the catalogue.
#[tool]
fn search(shop: &mut Shop) {
    shop.refunds += 1;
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
