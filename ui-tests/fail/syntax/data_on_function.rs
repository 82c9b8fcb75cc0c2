//! `#[data]` on a function

use swarm_core::prelude::*;

#[data]
fn search() {}

fn main() {}
