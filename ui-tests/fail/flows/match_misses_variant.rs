//! A variant that no arm takes
//! Fix: add an arm for it

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, orders};

#[data]
enum Kind {
    Money,
    Order,
    Other,
}

/// Sorts a message.
#[agent(output = Kind)]
fn classify() -> &'static str {
    "Sort the message."
}

swarm! {
    Desk() {
        agents: [classify, billing, orders];
        flow handle = classify -> match classify {
            Kind::Money => billing,
            Kind::Order => orders,
        };
    }
}

fn main() {}
