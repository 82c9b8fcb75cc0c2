//! A model that does what the user's last message spells out, and notes what it is sent.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};
use swarm_core::Provider;
use swarm_core::history::Role;
use swarm_core::models::{Delta, ModelError, ModelErrorKind, Reply, Request};

use crate::swarm::pass_gate;

pub static REQUESTS: Mutex<Vec<Value>> = Mutex::new(Vec::new());

pub struct Puppet;

impl Provider for Puppet {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        static ANSWERS: AtomicUsize = AtomicUsize::new(1);
        let Request { agent, instructions, messages, .. } = request;
        let tools = request.tool_names();
        let seen = json!({ "instructions": instructions, "messages": messages, "tools": tools });
        REQUESTS.lock().unwrap().push(seen);

        let order = messages.last().filter(|it| it.role == Role::User).map_or("", |it| &it.text);
        let reply = match (*agent, order.split_once(' ').unwrap_or((order, ""))) {
            ("left" | "right", _) => Reply::text("SECRET notes"),
            ("writer", _) => Reply::text("A draft."),
            ("billing", _) => Reply::text("Billing here."),
            ("critic", _) => Reply::answer(json!({ "stars": 4 })),
            (_, ("", _)) => Reply::text("Done."),
            (_, ("call", calls)) => {
                let calls: Vec<(String, Value)> = serde_json::from_str(calls).unwrap();
                let add = |reply: Reply, (name, arguments)| reply.and_call(name, arguments);
                calls.into_iter().fold(Reply::text(""), add)
            }
            (_, ("go", to)) => Reply::handoff(to),
            (_, ("think", _)) => {
                let mut reply = Reply::text("Thought it over.");
                reply.reasoning = Some("SECRET reasoning".into());
                reply
            }
            (_, (kind @ ("hold" | "restart" | "fail"), _)) => {
                return interrupt(kind, request).await;
            }
            _ => Reply::text(format!("Answer {} to: {order}", ANSWERS.fetch_add(1, Relaxed))),
        };
        stream(&reply, request).await;
        Ok(reply)
    }
}

/// Writes the start of a reply, and waits at the gate before it goes on, starts again or fails.
async fn interrupt(kind: &str, request: &Request<'_>) -> Result<Reply, ModelError> {
    if kind == "restart" {
        request.emit(Delta::Reasoning("Void thought"));
        request.emit(Delta::Call { index: 0, id: "void", name: "look_up" });
    }
    request.emit(Delta::Text("Before "));
    pass_gate().await;
    let whole = match kind {
        "fail" => return Err(ModelError::new(ModelErrorKind::Other, "SECRET failure")),
        "hold" => "Before after.",
        _ => {
            request.emit(Delta::Restart);
            "after."
        }
    };
    request.emit(Delta::Text("after."));
    Ok(Reply::text(whole))
}

async fn stream(reply: &Reply, request: &Request<'_>) {
    let mut deltas = Vec::from_iter(reply.reasoning.as_deref().map(Delta::Reasoning));
    deltas.extend(reply.text.split_inclusive(' ').map(Delta::Text));
    for (index, call) in reply.calls.iter().enumerate() {
        deltas.push(Delta::Call { index, id: &call.id, name: &call.name });
        deltas.extend(
            call.arguments.split_inclusive(':').map(|text| Delta::Arguments { index, text }),
        );
    }
    for delta in deltas {
        request.emit(delta);
        // `PAUSE_MS=0` makes every reader a slow one, which gets many changes at once.
        match std::env::var("PAUSE_MS").map_or(1, |it| it.parse().unwrap()) {
            0 => {}
            pause => tokio::time::sleep(std::time::Duration::from_millis(pause)).await,
        }
    }
}
