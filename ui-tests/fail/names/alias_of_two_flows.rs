//! Two flows with one alias

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage];

        #[alias = "sort"]
        flow sort_mail = triage;
        #[alias = "sort"]
        flow sort_calls = triage;
    }
}

fn main() {}
