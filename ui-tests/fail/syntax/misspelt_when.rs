//! A misspelt `when`

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage -> billing wehn "money is involved";
    }
}

fn main() {}
