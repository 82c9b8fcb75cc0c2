//! A date in a field without its cargo feature

use swarm_core::prelude::*;

// Stands for the crate, whose type has no schema without the feature.
mod jiff {
    pub struct ZonedDateTime;
}

#[data]
struct Slot {
    start: Option<jiff::ZonedDateTime>,
}

/// Search the catalogue.
#[tool]
fn search(_slot: Slot) {}

/// Helps customers.
#[agent(tools = [search])]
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
