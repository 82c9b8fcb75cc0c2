//! `try` after `or`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, writer};

swarm! {
    Desk() {
        agents: [writer, billing];
        flow draft = writer or try billing;
    }
}

fn main() {}
