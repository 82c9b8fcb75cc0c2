//! A payload called `note`

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

/// Helps customers.
#[agent]
fn clerk(note: String) -> String {
    note
}

swarm! {
    Desk() {
        agents: [triage, clerk];
        start: triage;
        triage -> clerk;
    }
}

fn main() {}
