//! An edge to a flow with the tool name of a subswarm's flow

use swarm_core::prelude::*;
use swarm_ui_tests::{Press, orders, writer};

swarm! {
    Desk() {
        agents: [writer, orders];
        swarms: [Press];
        start: writer;
        writer -> Press::audit;
        writer -> Press_audit;
        flow Press_audit = orders;
    }
}

fn main() {}
