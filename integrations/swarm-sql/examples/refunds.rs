//! A refund that waits for a manager, across two runs of the program.
//!
//! ```sh
//! cargo run -p swarm-sql --example refunds              # pauses, and exits
//! cargo run -p swarm-sql --example refunds -- approve   # or `reject`; finishes the turn
//! ```
//!
//! The model is scripted unless `SWARM_MODEL` is set. `SWARM_DATABASE` replaces `sqlite://refunds.db`.

use std::env;

use swarm_core::models::{Reply, ScriptedModel};
use swarm_core::prelude::*;
use swarm_sql::{Listing, Store};

/// Refund an order.
#[tool(approval = euros > 50)]
async fn refund(order: &str, euros: u32) -> String {
    println!("[the bank pays back {euros} euros]");
    format!("Refunded {euros} euros for order {order}.")
}

/// Handles refunds.
#[agent(tools = [refund])]
fn billing() -> &'static str {
    "Refund what the customer asks for with your tool, then say briefly what happened."
}

swarm! {
    Desk() {
        agents: [billing];
        start: billing;
    }
}

type Finished = Result<(), Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Finished {
    run(env::args().nth(1).as_deref()).await
}

pub(crate) async fn run(decision: Option<&str>) -> Finished {
    if !is_live() {
        println!("SWARM_MODEL is not set, so the model's replies are scripted.");
    }
    let url = env::var("SWARM_DATABASE").unwrap_or_else(|_| "sqlite://refunds.db".into());
    let store = Store::connect(url).await?;
    match decision {
        None => ask(&store).await,
        Some("approve") => decide(&store, true).await,
        Some("reject") => decide(&store, false).await,
        Some(other) => Err(format!("`{other}` is neither `approve` nor `reject`").into()),
    }
}

/// The customer's side: opens a ticket, and goes as far as it can without a manager.
async fn ask(store: &Store) -> Finished {
    let script = Reply::call("refund", json!({ "order": "A-17", "euros": 120 }));
    let ticket = format!("ticket-{}", fastrand::u32(..));
    let mut chat = desk(script)?.open(store, &ticket, ()).await?;
    let message = "Order A-17 arrived broken. Please refund my 120 euros.";
    println!("user: {message}");
    let turn = chat.send(message).await?;
    if turn.pending().is_empty() {
        println!("{}: {}", turn.agent(), turn.text());
    }
    for call in turn.pending() {
        println!("{ticket} waits for approval of {} {}", call.tool(), json!(call.arguments()));
        println!("Run this again with `approve` or `reject`.");
    }
    Ok(())
}

/// The manager's side: settles the waiting tickets, which only the database knows of.
async fn decide(store: &Store, approved: bool) -> Finished {
    let waiting = store.list(Listing::awaiting_approval()).await?.conversations;
    if waiting.is_empty() {
        println!("Nothing waits for approval.");
    }
    for ticket in waiting {
        let script = if approved { "Your refund is on its way." } else { "I cannot refund that." };
        let mut chat = desk(Reply::text(script))?.open(store, &ticket.id, ()).await?;
        for call in chat.pending() {
            if approved {
                chat.approve(call.id())?;
            } else {
                chat.reject(call.id(), "We need a photo of the damage first.")?;
            }
        }
        let turn = chat.proceed().await?;
        println!("{}: {}", turn.agent(), turn.text());
    }
    Ok(())
}

fn desk(script: Reply) -> Result<Swarm<Desk>, swarm_core::Error> {
    let model = if is_live() { Model::from_env()? } else { ScriptedModel::new([script]).model() };
    Ok(Desk::new(model))
}

fn is_live() -> bool {
    env::var_os("SWARM_MODEL").is_some_and(|model| !model.is_empty())
}
