//! A reference or a literal as an argument

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = writer -> critic(&writer);
    }
}

fn main() {}
