//! The same, in an enum

use swarm_core::prelude::*;

struct Sku;

#[data]
enum Change {
    Add(Vec<Sku>),
    Swap { item: Sku },
}

fn main() {}
