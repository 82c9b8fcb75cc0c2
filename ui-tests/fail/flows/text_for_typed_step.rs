//! Text where a step needs a type

use swarm_core::prelude::*;
use swarm_ui_tests::{questions, writer};

swarm! {
    Desk() {
        agents: [writer];
        flow plan = writer -> questions;
    }
}

fn main() {}
