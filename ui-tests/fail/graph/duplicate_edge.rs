//! An edge declared twice

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, triage};

swarm! {
    Desk() {
        agents: [triage, billing];
        start: triage;
        triage -> billing;
        triage -> billing when "money is involved";
    }
}

fn main() {}
