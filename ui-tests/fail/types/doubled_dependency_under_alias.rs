//! Two dependencies of one type, under an alias

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, Shop, tracker};

type Replica = Db;

swarm! {
    Desk(ctx: Shop, db: Db; replica: Replica) {
        agents: [tracker];
        start: tracker;
    }
}

fn main() {}
