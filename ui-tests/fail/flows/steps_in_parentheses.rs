//! Steps in parentheses

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, writer};

swarm! {
    Desk() {
        agents: [writer, critic];
        flow review = try (writer -> critic);
    }
}

fn main() {}
