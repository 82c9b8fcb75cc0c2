//! Untrusted notices in a chat that pays

use swarm_core::prelude::*;
use swarm_ui_tests::payer;

swarm! {
    Desk() {
        agents: [payer];
        start: payer;
        untrusted: [notices];
    }
}

fn main() {}
