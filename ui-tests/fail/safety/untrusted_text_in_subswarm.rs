//! A stranger's text that a swarm in `swarms:` reads

use swarm_core::prelude::*;
use swarm_ui_tests::{payer, read_mail};

/// Reads mail.
#[agent(tools = [read_mail])]
fn reader() -> &'static str {
    "Read the mail."
}

swarm! {
    Post() {
        agents: [reader];
        start: reader;
    }
}

swarm! {
    Desk() {
        agents: [payer];
        swarms: [Post];
        start: payer;
        payer -> Post;
    }
}

fn main() {}
