//! A tool with the name of a nested chat

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

/// Search the catalogue.
#[tool]
fn search() {}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk, writer];
        start: clerk;
        clerk -> search;
        flow search = writer;
    }
}

fn main() {}
