//! A field of a tuple struct that is not data

use swarm_core::prelude::*;

#[data]
struct Deadline(std::time::Instant);

fn main() {}
