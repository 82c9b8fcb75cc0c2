//! Arms that give different types

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, planner};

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
        agents: [classify, planner, billing];
        flow handle = classify -> match classify {
            Kind::Money => billing,
            _ => planner,
        };
    }
}

fn main() {}
