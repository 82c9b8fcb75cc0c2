//! A guard that reads a dependency

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, Shop, billing, triage};

swarm! {
    Desk(ctx: Shop, db: Db) {
        agents: [triage, billing];
        start: triage;
        triage -> billing if db.is_open();
    }
}

fn main() {}
