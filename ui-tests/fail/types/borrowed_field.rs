//! A borrowed field in a `#[data]` type

use swarm_core::prelude::*;

#[data]
struct Query<'a> {
    text: &'a str,
}

/// Search the catalogue.
#[tool]
fn search(query: Query<'_>) -> usize {
    query.text.len()
}

fn main() {}
