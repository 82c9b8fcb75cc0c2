//! A header whose context fits no item

use swarm_core::prelude::*;
use swarm_ui_tests::{School, cashier, doorman, orders};

swarm! {
    Desk(ctx: School) {
        agents: [doorman, cashier, orders];
        start: doorman;
        orders -> cashier;
    }
}

fn main() {}
