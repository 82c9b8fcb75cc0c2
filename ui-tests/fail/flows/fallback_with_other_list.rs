//! A fallback with other inputs under `each`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, critic, planner, writer};

swarm! {
    Desk() {
        agents: [planner, writer, critic, billing];
        flow survey = writer -> planner -> each critic(planner.questions) or billing(writer);
    }
}

fn main() {}
