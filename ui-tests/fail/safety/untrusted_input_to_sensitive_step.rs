//! An untrusted flow whose input goes to a sensitive tool

use swarm_core::prelude::*;
use swarm_ui_tests::pay;

swarm! {
    Desk() {
        untrusted: [incoming];
        flow incoming = pay;
    }
}

fn main() {}
