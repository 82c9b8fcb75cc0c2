//! An input from one arm

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, critic, orders};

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
        agents: [classify, critic, billing, orders];
        flow handle = classify -> match classify {
            Kind::Money => billing,
            _ => orders,
        } -> critic(billing);
    }
}

fn main() {}
