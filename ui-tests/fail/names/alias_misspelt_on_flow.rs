//! A flow's alias in another form

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

swarm! {
    Desk() {
        agents: [triage];

        #[flow(alias = "sort")]
        flow sort_mail = triage;
    }
}

fn main() {}
