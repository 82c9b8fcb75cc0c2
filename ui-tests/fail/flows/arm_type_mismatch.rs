//! An arm that does not take the previous output

use swarm_core::prelude::*;
use swarm_ui_tests::{critic, planner, writer};

swarm! {
    Desk() {
        agents: [planner, writer, critic];
        flow handle = planner -> match planner.questions.len() { 0 => critic, _ => writer };
    }
}

fn main() {}
