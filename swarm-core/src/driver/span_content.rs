//! Prompts and replies in the JSON of the GenAI conventions, for `trace_content`.

use serde_json::{Value, json};
use tracing::Span;
use tracing::field::display;

use crate::history::{Message, Role};
use crate::models::{Reply, Request};

pub(super) fn record_request(span: &Span, request: &Request<'_>) {
    let messages = request.messages.iter().flat_map(|message| input_messages(message));
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name(),
            "description": tool.description(),
            "parameters": tool.parameters(),
        })
    });
    span.record("gen_ai.system_instructions", display(json!([text_part(&request.instructions)])));
    span.record("gen_ai.tool.definitions", display(tools.collect::<Value>()));
    span.record("gen_ai.input.messages", display(messages.collect::<Value>()));
}

pub(super) fn record_reply(span: &Span, reply: &Reply) {
    let calls = reply.calls.iter().map(|call| call_part(&call.id, &call.name, &call.arguments));
    let message = json!({ "role": "assistant", "parts": parts(&reply.text, calls) });
    span.record("gen_ai.output.messages", display(json!([message])));
}

fn input_messages(message: &Message) -> Vec<Value> {
    let role = if message.role == Role::Agent { "assistant" } else { "user" };
    let calls = message.calls.iter().map(|call| call_part(&call.id, &call.name, &call.arguments));
    let results = message.calls.iter().map(|call| {
        json!({ "role": "tool", "parts": [{ "type": "tool_call_response", "id": call.id, "response": call.result }] })
    });
    let own = json!({ "role": role, "name": message.author, "parts": parts(&message.text, calls) });
    std::iter::once(own).chain(results).collect()
}

fn parts(text: &str, calls: impl Iterator<Item = Value>) -> Value {
    (!text.is_empty()).then(|| text_part(text)).into_iter().chain(calls).collect()
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "content": text })
}

fn call_part(id: &str, name: &str, arguments: &str) -> Value {
    let arguments: Value = serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into());
    json!({ "type": "tool_call", "id": id, "name": name, "arguments": arguments })
}
