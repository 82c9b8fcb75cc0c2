//! `#[tool]` and `#[agent]` on one function

use swarm_core::prelude::*;

/// Helps customers.
#[agent]
#[tool]
fn clerk() -> &'static str {
    "Help."
}

fn main() {}
