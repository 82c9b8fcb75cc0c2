//! Derives as options of `#[data]`

use swarm_core::prelude::*;

#[data(Clone, Debug)]
struct Sku(String);

fn main() {
    println!("{:?}", Sku("tea".into()).clone());
}
