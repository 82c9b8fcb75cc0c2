//! `impl Trait` as a parameter

use swarm_core::prelude::*;

/// Helps customers.
#[agent]
fn clerk(topic: impl ToString) -> String {
    topic.to_string()
}

/// Search the catalogue.
#[tool]
fn route() -> Goto<clerk> {
    clerk::goto("tea", "To the clerk.")
}

fn main() {}
