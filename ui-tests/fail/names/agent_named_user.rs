//! An agent called by a reserved word

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

/// Helps customers.
#[agent]
fn user() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [triage, user];
        start: triage;
        triage -> user;
    }
}

fn main() {}
