//! A dependency where the context belongs

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, tracker};

swarm! {
    Desk(db: Db) {
        agents: [tracker];
        start: tracker;
    }
}

fn main() {}
