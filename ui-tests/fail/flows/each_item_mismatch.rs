//! `each` over items of the wrong type

use swarm_core::prelude::*;
use swarm_ui_tests::{planner, questions};

/// Double a number.
#[tool]
fn double(number: u32) -> u32 {
    number * 2
}

swarm! {
    Desk() {
        agents: [planner];
        flow totals = planner -> questions -> each double;
    }
}

fn main() {}
