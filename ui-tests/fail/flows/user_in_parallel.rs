//! `user` in a parallel stage

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = writer -> critic, user;
    }
}

fn main() {}
