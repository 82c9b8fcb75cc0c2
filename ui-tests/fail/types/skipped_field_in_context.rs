//! A skipped field in a context

use swarm_core::prelude::*;

#[data]
#[derive(Clone)]
struct Login {
    user: String,
    #[serde(skip)]
    wrong_pins: u8,
}

#[data]
#[derive(Clone)]
struct Shop {
    login: Option<Login>,
}

/// Search the catalogue.
#[tool]
fn search(ctx: &Shop) -> bool {
    ctx.login.is_some()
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
