//! A step that does not take the `Result` of a `try`

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = try writer -> critic;
    }
}

fn main() {}
