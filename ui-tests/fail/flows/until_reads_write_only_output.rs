//! `until` reading an output that cannot be deserialised

use swarm_core::prelude::*;

#[derive(swarm_core::serde::Serialize)]
#[serde(crate = "swarm_core::serde")]
struct Verdict {
    passed: bool,
}

/// Inspect the goods.
#[tool]
fn inspect() -> Verdict {
    Verdict { passed: true }
}

swarm! {
    Desk() {
        flow check = inspect repeat 3 until inspect.passed;
    }
}

fn main() {}
