//! A flow that shows a stranger's text to an agent step that pays

use swarm_core::prelude::*;
use swarm_ui_tests::{payer, read_mail};

swarm! {
    Desk() {
        agents: [payer];
        flow settle = read_mail -> payer;
    }
}

fn main() {}
