//! A future that is not `Send`
//! Fix: drop the value before the `.await`, or use one that is `Send`

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
async fn search() -> u32 {
    let hits = std::rc::Rc::new(0);
    std::future::ready(()).await;
    *hits
}

/// Helps customers.
#[agent(tools = [search])]
fn clerk() -> &'static str {
    "Help."
}

swarm! {
    Desk() {
        agents: [clerk];
        start: clerk;
    }
}

fn main() {}
