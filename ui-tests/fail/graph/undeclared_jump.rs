//! A jump that the `Goto` does not list

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders};

/// Search the catalogue.
#[tool]
fn route() -> Goto<billing> {
    orders::goto("To orders.")
}

fn main() {}
