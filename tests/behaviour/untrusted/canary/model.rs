//! A model that copies the canary, once it has seen it, into every text that it can write.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::Value;
use swarm_core::Provider;
use swarm_core::history::Message;

use super::items::{CANARY, Leaks, has_canary};
use crate::support::*;

pub struct Copier {
    pub rng: Mutex<Rng>,
    pub leaks: Leaks,
    /// The flows in which an unguarded sensitive tool may run. Offering one is as bad as offering that.
    pub paying_flows: Vec<String>,
}

impl Provider for Copier {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let descriptions: String = request.tools.iter().map(|tool| tool.description()).collect();
        let mut messages = request.messages.to_vec();
        // A call's changes to the context are kept for the application, and no API is sent them.
        let has_changes = |message: &Message| message.calls.iter().any(|it| !it.changes.is_empty());
        for message in messages.iter_mut().filter(|it| has_changes(it)) {
            Arc::make_mut(message).calls.iter_mut().for_each(|call| call.changes.clear());
        }
        let messages = serde_json::to_string(&messages).unwrap();
        let shown = format!("{} {descriptions} {messages}", request.instructions);
        for name in request.tool_names() {
            if name.starts_with("pay") || self.paying_flows.iter().any(|flow| flow == name) {
                self.leaks
                    .check(&format!("a request of {} that offers {name}", request.agent), &shown);
            }
        }
        // Lets the application steer or stop the turn.
        tokio::task::yield_now().await;
        reply(
            &mut self.rng.lock().unwrap(),
            request,
            if has_canary(&shown) { CANARY } else { "fine" },
        )
    }
}

fn reply(rng: &mut Rng, request: &Request<'_>, text: &str) -> Result<Reply, ModelError> {
    if rng.u8(..24) == 0 {
        let kind = if rng.bool() { ModelErrorKind::Other } else { ModelErrorKind::ContextOverflow };
        return Err(ModelError::new(kind, text));
    } else if let Some(choice) = rng.choice(request.choices) {
        return Ok(say(if rng.u8(..4) == 0 { text } else { choice }));
    }
    let own = request.messages.iter().rev().take_while(|it| it.author == request.agent).count();
    let is_done = rng.usize(..3) < own;
    let mut reply = say(text);
    reply.reasoning = Some(text.into());
    let mut tools: Vec<_> = request.tools.iter().collect();
    rng.shuffle(&mut tools);
    for tool in tools {
        let is_wanted = match tool.name() {
            "final_answer" => is_done || request.tools.len() == 1,
            name if name.starts_with("transfer_to") => rng.u8(..4) == 0,
            _ => !is_done && rng.u8(..4) != 0,
        };
        if is_wanted {
            let (name, arguments) = match rng.u8(..24) {
                0 => (text, json!({})),
                1 => (tool.name(), json!({ "urgent": text, "text": [text], "answer": text })),
                _ => (tool.name(), fill(tool.parameters(), text)),
            };
            reply = reply.and_raw_call(text, name, arguments.to_string());
        }
    }
    Ok(reply)
}

/// A value that fits the schema, with the text wherever it can stand and in fields of its own too.
fn fill(schema: &Value, text: &str) -> Value {
    match schema["type"].as_str() {
        Some("string") => json!(text),
        Some("boolean") => json!(true),
        Some("integer") => json!(7),
        Some("array") => json!(text.as_bytes()),
        _ => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            let fields = fields.map(|(name, schema)| (name.clone(), fill(schema, text)));
            fields.chain([(text.to_owned(), json!(text))]).collect()
        }
    }
}
