//! A jump without the payload
//! Fix: give the payload first, and then the message

use swarm_core::prelude::*;
use swarm_ui_tests::disputes;

/// Search the catalogue.
#[tool]
fn route() -> Goto<disputes> {
    disputes::goto("To disputes.")
}

fn main() {}
