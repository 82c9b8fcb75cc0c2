//! A console for the tests to drive. Its model does what the user's message says.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use swarm_core::history::Role;
use swarm_core::models::{ModelError, ModelErrorKind, Reply, Request};
use swarm_core::prelude::*;

/// Refunds.
#[tool(approval)]
fn refund(amount: u32) -> String {
    format!("Refunded {amount}.")
}

/// Asks for a row.
#[tool(external, deferred)]
fn pick_row() -> u8;

/// Takes its time.
#[tool]
async fn wait(seconds: u64) -> &'static str {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    "Waited."
}

/// Serves.
#[agent(tools = [refund, pick_row, wait])]
fn desk() -> &'static str {
    "Serve."
}

/// Mends.
#[agent]
fn repairs() -> &'static str {
    "Mend."
}

swarm! { Shop() { agents: [desk, repairs]; start: desk; desk -> repairs; } }

swarm! { Workshop() { agents: [desk, repairs]; flow job = desk -> user -> repairs; } }

fn obey(request: &Request<'_>) -> Result<Reply, ModelError> {
    static DOWN: AtomicBool = AtomicBool::new(false);
    let last = request.messages.last().expect("there is a message");
    if last.role != Role::User {
        return Ok(Reply::text("That is done."));
    }
    Ok(match last.text.split_once(' ').unwrap_or((&last.text, "{}")) {
        ("fail", _) if !DOWN.fetch_xor(true, Relaxed) => {
            return Err(ModelError::new(ModelErrorKind::Server, "the server is \x1b[31mdown"));
        }
        ("repeat", text) => Reply::text(serde_json::from_str::<String>(text).expect("it is JSON")),
        (name, arguments) if request.tool_names().contains(&name) => {
            Reply::default().and_raw_call("", name, arguments)
        }
        _ => Reply::text(format!("You said {}.", last.text.lines().last().unwrap_or_default())),
    })
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let model = Model::from_fn(obey);
    match std::env::args().nth(1) {
        None => swarm_core::console(Shop::new(model).conversation(())).await,
        Some(_) => swarm_core::console(Workshop::new(model).conversation(())).await,
    }
}
