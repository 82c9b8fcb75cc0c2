//! A result that cannot be serialised

use swarm_core::prelude::*;

struct Sku;

/// Search the catalogue.
#[tool]
async fn search() -> Result<Vec<Sku>, ToolError> {
    Ok(vec![Sku])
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
