//! The same, in a tuple struct

use swarm_core::prelude::*;

#[data]
struct Deadline(std::time::Instant);

fn main() {}
