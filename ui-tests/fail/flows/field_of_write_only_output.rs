//! A field of an output that cannot be read back

use swarm_core::prelude::*;
use swarm_ui_tests::critic;

#[derive(swarm_core::serde::Serialize)]
#[serde(crate = "swarm_core::serde")]
struct Page {
    text: String,
}

/// Fetches a page.
#[tool]
fn fetch() -> Page {
    Page { text: String::new() }
}

swarm! {
    Desk() {
        agents: [critic];
        flow survey = fetch -> critic(fetch.text);
    }
}

fn main() {}
