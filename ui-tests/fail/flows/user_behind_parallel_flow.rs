//! `user` behind a flow in a parallel stage

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow ask = user;
        flow review = writer -> critic, ask;
    }
}

fn main() {}
