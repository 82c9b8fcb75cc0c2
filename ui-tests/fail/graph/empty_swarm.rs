//! A swarm with nothing in it

use swarm_core::prelude::*;

swarm! {
    Desk() {
        agents: [];
    }
}

fn main() {}
