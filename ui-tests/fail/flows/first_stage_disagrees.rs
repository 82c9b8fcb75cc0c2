//! First steps that take different inputs

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, questions};

swarm! {
    Desk() {
        agents: [critic];
        flow review = critic, questions;
    }
}

fn main() {}
