//! An `output` without a schema

use swarm_core::prelude::*;

struct Report;

/// Helps customers.
#[agent(output = Vec<Report>)]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
