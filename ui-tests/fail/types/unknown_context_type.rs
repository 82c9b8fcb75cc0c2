//! A misspelt type in the header
//! Fix: correct or import the type

use swarm_core::prelude::*;
use swarm_ui_tests::cashier;

swarm! {
    Desk(ctx: Shopp) {
        agents: [cashier];
        start: cashier;
    }
}

fn main() {}
