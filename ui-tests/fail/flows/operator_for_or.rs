//! `||`, `else` or `?` after a step

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders};

swarm! {
    Desk() {
        agents: [billing, orders];
        flow handle = billing || orders;
    }
}

fn main() {}
