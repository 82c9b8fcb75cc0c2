//! A tool that takes the context several fields down

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

#[data]
struct Query {
    filters: Vec<Filter>,
}

#[data]
enum Filter {
    All(Vec<Filter>),
    Owner(Owner),
}

#[data]
struct Owner(Option<Shop>);

/// Search the catalogue.
#[tool]
fn search(query: Query) -> usize {
    query.filters.len()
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
