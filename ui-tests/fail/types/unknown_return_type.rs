//! A misspelt agent in a `Goto`
//! Fix: correct or import the agent

use swarm_core::prelude::*;

/// Search the catalogue.
#[tool]
fn search() -> Result<Goto<shipping>, ToolError> {
    Ok(Goto::stay("Found."))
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
