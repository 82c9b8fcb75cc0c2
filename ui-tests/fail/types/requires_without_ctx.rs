//! `requires` in a tool without `ctx`

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

/// Search the catalogue.
#[tool(requires = ctx.customer.is_some())]
fn search() {}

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
