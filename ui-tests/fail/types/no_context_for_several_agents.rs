//! A header without the context that several agents take

use swarm_core::prelude::*;
use swarm_ui_tests::{Shop, cashier};

/// Greets customers.
#[agent]
fn greeter(ctx: &Shop) -> String {
    format!("Greet. There have been {} refunds.", ctx.refunds)
}

swarm! {
    Desk() {
        agents: [greeter, cashier];
        start: greeter;
        greeter -> cashier;
    }
}

fn main() {}
