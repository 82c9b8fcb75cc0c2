//! A jump that a `Goto` of several does not list

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders, triage};

/// Search the catalogue.
#[tool]
fn route() -> Result<Goto<(billing, triage)>, ToolError> {
    Ok(orders::goto("To orders."))
}

fn main() {}
