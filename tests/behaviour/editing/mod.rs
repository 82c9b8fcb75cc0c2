//! Regenerating, rewinding, forking and importing.

mod forks;
mod imports;
mod rewinds;

use swarm_core::history::MessageId;
use swarm_core::models::Api;
use swarm_core::{Declaration, History};

use crate::support::*;

const WIRES: [Api; 5] = [Api::OpenAi, Api::OpenAiChat, Api::Anthropic, Api::Gemini, Api::Ollama];

/// Refunds.
#[tool]
fn refund(ctx: &mut u32, log: &Log) -> &'static str {
    *ctx += 1;
    log.push("refund");
    "Refunded."
}

/// Tracks.
#[tool(read_only)]
async fn track(log: &Log) -> &'static str {
    log.push("track");
    sleep(10).await;
    "In Oslo."
}

/// Pays.
#[tool(approval)]
fn pay(log: &Log) -> &'static str {
    log.push("pay");
    "Paid."
}

/// Reads a private file.
#[tool(read_only, approval)]
fn peek() {}

/// Ships.
#[tool]
async fn ship(key: &CallKey, log: &Log) -> &'static str {
    log.push(format!("ship {key}"));
    sleep(10).await;
    "Shipped."
}

/// Orders, once somebody has approved.
#[tool(approval, deferred)]
fn order(log: &Log) -> &'static str {
    log.push("order");
    "Ordered."
}

/// Handles one invoice.
#[agent(tools = [refund])]
fn billing(invoice: u32) -> String {
    format!("Invoice {invoice}.")
}

agents!(desk[refund, track, pay, peek, ship, order], guard, expert, clerk[refund, track, pay]);

swarm! {
    Shop(ctx: u32, log: Log) {
        agents: [desk, billing, guard, expert, clerk];
        start: desk;
        desk -> billing;
        desk -> errand;
        billing -> expert;
        billing -> guard;
        expert then back;
        guard then end;
        flow errand = clerk;
        flow survey = user -> clerk;
    }
}

fn shop(model: Model) -> (Swarm<Shop>, Conversation<Shop>, Log) {
    let log = Log::default();
    let swarm = Shop::new(model, log.clone());
    (swarm.clone(), swarm.conversation(0), log)
}

/// Each message as its text, followed by the names of its calls.
fn story(history: &History) -> Vec<String> {
    let line = |message: &swarm_core::Message| {
        let calls = message.calls.iter().map(|call| format!("<{}>", call.name));
        message.text.clone() + &calls.collect::<String>()
    };
    history.messages().iter().map(|message| line(message)).collect()
}

fn id_of<S: Declaration>(chat: &Conversation<S>, text: &str) -> MessageId {
    chat.history().messages().iter().find(|message| message.text == text).unwrap().id
}
