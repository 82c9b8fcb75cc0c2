//! A tool that takes the context under an alias and in an `Option`

use swarm_core::prelude::*;
use swarm_ui_tests::Shop;

type Session = Option<Shop>;

/// Search the catalogue.
#[tool]
fn search(session: Session) -> bool {
    session.is_some()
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
