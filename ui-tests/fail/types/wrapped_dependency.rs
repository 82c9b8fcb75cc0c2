//! A dependency that the header wraps in an `Arc`

use swarm_core::prelude::*;
use swarm_ui_tests::{Db, Shop, tracker};

swarm! {
    Desk(ctx: Shop, db: std::sync::Arc<Db>) {
        agents: [tracker];
        start: tracker;
    }
}

fn main() {}
