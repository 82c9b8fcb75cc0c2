//! A misspelt type in a field
//! Fix: correct or import the type

use swarm_core::prelude::*;

#[data]
struct Order {
    item: Skuu,
}

fn main() {}
