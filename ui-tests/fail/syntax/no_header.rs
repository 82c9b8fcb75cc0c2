//! No name for the swarm

use swarm_core::prelude::*;

swarm! {
    agents: [clerk];
    start: clerk;
}

fn main() {}
