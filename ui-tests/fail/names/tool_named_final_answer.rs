//! A tool called `final_answer` on an agent with an `output`

use swarm_core::prelude::*;
use swarm_ui_tests::Plan;

/// Search the catalogue.
#[tool]
fn final_answer() {}

/// Helps customers.
#[agent(tools = [final_answer], output = Plan)]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
