//! `range` on a type of your own

use swarm_core::prelude::*;

#[data]
struct Grams(u32);

/// Search the catalogue.
#[tool]
fn search(#[param(range = 1..=80)] _weight: Grams) {}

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
