//! Fewer outputs than parameters

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

/// Compare two drafts.
#[tool]
fn compare(first: &str, second: &str) -> bool {
    first == second
}

swarm! {
    Desk() {
        agents: [writer];
        flow review = writer -> compare;
    }
}

fn main() {}
