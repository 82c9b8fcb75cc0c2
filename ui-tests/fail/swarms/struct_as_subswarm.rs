//! A struct in `swarms:`

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, triage};

swarm! {
    Desk() {
        agents: [triage];
        swarms: [Db];
        start: triage;
        triage -> Db;
        flow check = Db::audit;
    }
}

fn main() {}
