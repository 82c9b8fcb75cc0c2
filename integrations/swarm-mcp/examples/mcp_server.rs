//! Serves a tool and a flow to an MCP client that starts this program.
//!
//! `cargo run -p swarm-mcp --example mcp_server`

use swarm_core::builder::SwarmBuilder;
use swarm_core::models::ScriptedModel;
use swarm_core::prelude::*;
use swarm_mcp::Server;

/// Add two numbers.
#[tool]
fn add(#[param(range = 0..=100)] left: u32, #[param(default = 1)] right: u32) -> u64 {
    u64::from(left) + u64::from(right)
}

/// Split a text into words.
#[tool]
fn split(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

/// Write a word in capitals.
#[tool]
fn shout(word: &str) -> String {
    word.to_uppercase()
}

swarm! {
    Words() {
        agents: [];

        /// Lists the words of a text in capitals.
        flow headline = split -> each shout;
    }
}

#[tokio::main]
async fn main() -> Result<(), swarm_mcp::Error> {
    let words = Words::new(ScriptedModel::default().model()); // This flow asks no model.
    Server::new("sample", "1.0.0")
        .tools(SwarmBuilder::new("sums").tool::<add>(), |_| ())?
        .flows(&words, ["headline"], |words, _| words.conversation(()))?
        .serve_stdio()
        .await
}
