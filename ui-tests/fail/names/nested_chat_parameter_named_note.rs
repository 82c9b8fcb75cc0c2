//! A nested chat with a parameter called `note`

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

/// Search the catalogue.
#[tool]
fn file(note: String) -> String {
    note
}

swarm! {
    Desk() {
        agents: [triage];
        start: triage;
        triage -> filing;
        flow filing = file;
    }
}

fn main() {}
