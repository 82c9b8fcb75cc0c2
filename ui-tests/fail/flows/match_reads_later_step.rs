//! `match` reads a later step

use swarm_core::prelude::*;
use swarm_ui_tests::{billing, critic, orders, writer};

swarm! {
    Desk() {
        agents: [writer, critic, billing, orders];
        flow handle = writer -> match critic.len() { 0 => billing, _ => orders } -> critic;
    }
}

fn main() {}
