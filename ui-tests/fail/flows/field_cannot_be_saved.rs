//! A field whose type cannot be saved

use swarm_core::prelude::*;
use swarm_ui_tests::critic;

#[derive(Default)]
struct Cache;

#[data]
struct Draft {
    #[serde(skip)]
    cache: Cache,
}

/// Drafts.
#[agent(output = Draft)]
fn draft() -> &'static str {
    "Draft."
}

swarm! {
    Desk() {
        agents: [draft, critic];
        flow survey = draft -> critic(draft.cache);
    }
}

fn main() {}
