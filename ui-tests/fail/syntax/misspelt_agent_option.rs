//! A misspelt `tools`

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, orders, sign_in};

/// Helps customers.
#[agent(tool = [sign_in])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk(ctx: Shop) {
        agents: [clerk, orders];
        start: clerk;
    }
}

fn main() {}
