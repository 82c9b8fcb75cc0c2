//! Two dependencies of one type

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, Shop, tracker};

swarm! {
    Desk(ctx: Shop, primary: Db, replica: Db) {
        agents: [tracker];
        start: tracker;
    }
}

fn main() {}
