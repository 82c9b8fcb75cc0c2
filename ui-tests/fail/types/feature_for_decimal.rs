//! A bounded `Decimal` without its cargo feature

use swarm_core::prelude::*;

// Stands for the crate, whose type has no schema without the feature.
mod rust_decimal {
    pub struct Decimal;
}

/// Search the catalogue.
#[tool]
fn search(#[param(range = 0..=100)] _price: rust_decimal::Decimal) {}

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
