//! A loopback server that plays the script in an API's format, and keeps each request's body.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use swarm_core::models::Api;

use super::script::{self, Reply};

pub type Bodies = Arc<Mutex<Vec<Value>>>;

/// Plays the script once for each customer, and gives its base URL.
pub async fn start(api: Api, customers: [&str; 2], bodies: Bodies) -> String {
    let moves = customers.iter().flat_map(|it| script::moves().map(move |step| (it, step)));
    let replies: Arc<[Value]> = (moves.enumerate())
        .map(|(number, (customer, step))| encode(api, &step.reply(customer, number), number))
        .collect();
    let answer = move |body: String| async move {
        let mut bodies = bodies.lock().expect("no panic");
        bodies.push(serde_json::from_str(&body).expect("a request in JSON"));
        ([("content-type", "application/json")], replies[bodies.len() - 1].to_string())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
    let url = format!("http://{}", listener.local_addr().expect("an address"));
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

/// Claude, Gemini and GPT on Responses give signed reasoning, which is sent back to them.
fn encode(api: Api, reply: &Reply, number: usize) -> Value {
    let (id, signature) = (format!("call_{number}"), format!("{number:0>200}"));
    match (api, reply) {
        (Api::Anthropic, _) => {
            let (block, stop) = match reply {
                Reply::Call(name, input) => (
                    json!({ "type": "tool_use", "id": id, "name": name, "input": input }),
                    "tool_use",
                ),
                Reply::Text(text) => (json!({ "type": "text", "text": text }), "end_turn"),
            };
            let thinking = json!({ "type": "thinking", "thinking": "", "signature": signature });
            json!({ "type": "message", "content": [thinking, block], "stop_reason": stop })
        }
        (Api::OpenAi, _) => {
            let item = match reply {
                Reply::Call(name, arguments) => {
                    let arguments = arguments.to_string();
                    json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments })
                }
                Reply::Text(text) => {
                    json!({ "type": "message", "content": [{ "type": "output_text", "text": text }] })
                }
            };
            let reasoning = json!({ "type": "reasoning", "encrypted_content": signature });
            json!({ "status": "completed", "output": [reasoning, item] })
        }
        (Api::Gemini, _) => {
            let mut part = match reply {
                Reply::Call(name, args) => {
                    json!({ "functionCall": { "name": name, "args": args } })
                }
                Reply::Text(text) => json!({ "text": text }),
            };
            part["thoughtSignature"] = signature.into();
            json!({ "candidates": [{ "content": { "parts": [part] }, "finishReason": "STOP" }] })
        }
        (Api::Ollama, Reply::Call(name, arguments)) => {
            let call = json!({ "function": { "name": name, "arguments": arguments } });
            json!({ "message": { "tool_calls": [call] }, "done": true, "done_reason": "stop" })
        }
        (Api::Ollama, Reply::Text(text)) => {
            json!({ "message": { "content": text }, "done": true, "done_reason": "stop" })
        }
        (_, Reply::Call(name, arguments)) => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let message = json!({ "tool_calls": [{ "id": id, "function": function }] });
            json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] })
        }
        (_, Reply::Text(text)) => {
            json!({ "choices": [{ "message": { "content": text }, "finish_reason": "stop" }] })
        }
    }
}
