//! A tool that takes a dependency from the model

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

#[data]
struct Auth {
    admin: bool,
}

/// Search the catalogue.
#[tool]
fn search(auth: Auth) -> bool {
    auth.admin
}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Shop; auth: Auth) {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
