//! `each` on the first step

use swarm_core::prelude::*;
use swarm_ui_tests::critic;

swarm! {
    Desk() {
        agents: [critic];
        flow review = each critic;
    }
}

fn main() {}
