//! An agent whose handoff would have too long a name

use swarm_core::prelude::*;

/// Helps customers.
#[agent(name = "the_clerk_who_handles_whatever_nobody_else_wants_to_handle")]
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
