//! Models and providers, against loopback servers.

mod bent_servers;
mod damage;
mod deltas;
mod embeddings;
mod endings;
mod error_kinds;
mod failures;
mod files;
mod handle;
mod handoffs;
mod images;
mod ollama;
mod providers;
mod recorded;
mod schemas;
mod setup;
mod vendors;
mod workarounds;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use swarm_core::history::{Call, Message, Role};
use swarm_core::models::{Api, Delta, Model, ModelError, Reply, Request, ToolKind, ToolSpec};

/// One provider for each wire format.
const FORMATS: [Api; 5] = [Api::OpenAiChat, Api::OpenAi, Api::Anthropic, Api::Gemini, Api::Ollama];

fn user(text: &str) -> Arc<Message> {
    Arc::new(Message::new(Role::User, "user", text))
}

/// A reply as a conversation stores it, with a result for each call.
fn step(agent: &str, reply: Reply) -> Arc<Message> {
    let text = if reply.text.trim().is_empty() { "" } else { &reply.text };
    let mut message = Message::new(Role::Agent, agent, text);
    message.provider_state = reply.provider_state.map(Box::new);
    for made in reply.calls {
        let mut call = Call::new(made.id, made.name, made.arguments);
        call.result = "3 left".into();
        message.calls.push(call);
    }
    Arc::new(message)
}

fn tool(name: &str, schema: Value) -> Arc<ToolSpec> {
    Arc::new(ToolSpec::new(ToolKind::Tool, name, "Does one thing.", schema))
}

fn stock() -> Arc<ToolSpec> {
    let properties = json!({ "sku": { "type": "string" } });
    tool("stock", json!({ "type": "object", "properties": properties, "required": ["sku"] }))
}

/// A request by `desk`, which has the tool `stock`.
fn request(messages: &[Arc<Message>]) -> Request<'static> {
    let mut request = Request::new("desk", "Be brief.", messages.to_vec());
    request.tools = vec![stock()].into();
    request
}

fn hello() -> Request<'static> {
    request(&[user("Hello")])
}

/// The outcome, and what a reader of the stream has on screen afterwards.
async fn ask(
    model: &Model,
    request: &Request<'_>,
    streams: bool,
) -> (Result<Reply, ModelError>, String) {
    let screen = Mutex::new(String::new());
    let on_delta = |delta: Delta<'_>| match delta {
        Delta::Text(text) => screen.lock().unwrap().push_str(text),
        Delta::Restart => screen.lock().unwrap().clear(),
        _ => {}
    };
    let mut request = request.clone();
    request.on_delta = streams.then_some(&on_delta);
    let outcome = model.reply(&request).await;
    (outcome, screen.lock().unwrap().clone())
}

/// The reply as it comes from the model `mock`.
fn by_mock(mut reply: Reply) -> Reply {
    reply.model = Some("mock".into());
    reply
}

fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect()
}
