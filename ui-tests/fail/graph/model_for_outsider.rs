//! A model for an agent that is not in the swarm

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

fn configure(desk: Swarm<Desk>, model: Model) -> Swarm<Desk> {
    desk.model_for::<billing>(model)
}

swarm! {
    Desk() {
        agents: [triage];
        start: triage;
    }
}

fn main() {}
