//! A flow that returns a stranger's text to an agent that pays

use swarm_core::prelude::*;
use swarm_ui_tests::{payer, read_mail, writer};

swarm! {
    Desk() {
        agents: [payer, writer];
        start: payer;
        payer -> summary;
        flow summary = read_mail -> writer;
    }
}

fn main() {}
