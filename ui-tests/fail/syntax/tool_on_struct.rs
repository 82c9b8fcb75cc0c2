//! `#[tool]` on a struct

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
struct Search;

fn main() {}
