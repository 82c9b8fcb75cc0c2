//! A field of an enum's variant that is not data

use swarm_core::prelude::*;

struct Sku;

#[data]
enum Change {
    Add(Vec<Sku>),
    Swap { item: Sku },
}

fn main() {}
