//! A derive as an option of `#[data]`

use swarm_core::prelude::*;

#[data(Clone)]
struct Sku(String);

fn main() {}
