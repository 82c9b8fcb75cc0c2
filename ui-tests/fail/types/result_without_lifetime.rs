//! A borrowed result that needs a lifetime
//! Fix: return an owned value, or name the lifetime

use swarm_core::prelude::*;

/// Pick the longer name.
#[tool]
fn longer(first: &str, second: &str) -> &str {
    if first.len() > second.len() { "first" } else { "second" }
}

fn main() {}
