//! Flows nested too deep

use swarm_core::prelude::*;
use swarm_ui_tests::writer;

swarm! {
    Desk() {
        agents: [writer];
        flow f0 = writer;
        flow f1 = f0;
        flow f2 = f1;
        flow f3 = f2;
        flow f4 = f3;
        flow f5 = f4;
        flow f6 = f5;
        flow f7 = f6;
        flow f8 = f7;
        flow f9 = f8;
        flow f10 = f9;
        flow f11 = f10;
        flow f12 = f11;
    }
}

fn main() {}
