//! `each` over a field that is no list

use swarm_core::prelude::*;
use swarm_ui_tests::critic;

/// Splits a text.
#[tool]
fn split(text: &str) -> (String, String) {
    (text.into(), text.into())
}

swarm! {
    Desk() {
        agents: [critic];
        flow survey = split -> each critic(split.0);
    }
}

fn main() {}
