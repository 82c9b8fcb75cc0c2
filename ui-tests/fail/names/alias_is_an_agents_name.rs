//! An alias that is still an agent's name

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

/// Helps customers.
#[agent(alias = "triage")]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [triage, clerk];
        start: triage;
        triage -> clerk;
    }
}

fn main() {}
