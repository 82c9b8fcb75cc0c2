//! A payload without a schema

use swarm_core::prelude::*;
use swarm_ui_tests::triage;

struct Sku;

/// Helps customers.
#[agent]
fn clerk(_sku: Sku) -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [triage, clerk];
        start: triage;
        triage -> clerk;
    }
}

fn main() {}
