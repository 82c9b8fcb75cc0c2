//! An agent that returns its output type

use swarm_core::prelude::*;
use swarm_ui_tests::Plan;

/// Helps customers.
#[agent]
fn clerk() -> Plan {
    todo!()
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
