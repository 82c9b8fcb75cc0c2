//! A transcript as the AI SDK's list of `UIMessage`s.

use serde_json::{Value, json};
use swarm_core::File;
use swarm_core::history::CallStatus;

use super::answer_id;
use crate::stream::without_nulls;
use crate::view::{Call, CallState, Content, Ending, Part, Transcript, Words};

/// All that follows a message of the user's is one message of the assistant's.
pub(super) fn list(transcript: &Transcript) -> Vec<Value> {
    let mut messages = Vec::new();
    for group in transcript.entries.chunk_by(|_, next| next.user_id().is_none()) {
        let (mut question, mut parts) = ("", Vec::new());
        for entry in group {
            match &entry.part.content {
                Content::User { id, text, files } => {
                    let text = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
                    let parts: Value = files.iter().map(file).chain(text).collect();
                    messages.push(json!({ "id": id, "role": "user", "parts": parts }));
                    question = id;
                }
                Content::Reply { .. } => parts.push(json!({ "type": "step-start" })),
                Content::Reasoning(it) => parts.push(words("reasoning", it)),
                Content::Text(it) => parts.push(words("text", it)),
                Content::Call(call) => {
                    parts.push(tool(call));
                    if let CallState::Ended(ending) = &call.state {
                        parts.extend(ending.files.iter().map(file));
                    }
                }
                Content::Handoff { .. } | Content::Step(_) => {}
            }
            parts.extend(data(&entry.part));
        }
        if !parts.is_empty() {
            let mut message =
                json!({ "id": answer_id::of(question, transcript), "role": "assistant" });
            message["parts"] = parts.into();
            messages.push(message);
        }
    }
    messages
}

fn words(kind: &str, words: &Words) -> Value {
    let state = if words.is_whole { "done" } else { "streaming" };
    json!({ "type": kind, "text": words.text, "state": state })
}

/// A part that has the same form in a stream and in a message.
pub(super) fn data(part: &Part) -> Option<Value> {
    let (kind, data) = match &part.content {
        Content::Reply { author } => ("data-speaker", json!({ "name": author })),
        Content::Handoff { from, to } => ("data-handoff", json!({ "from": from, "to": to })),
        Content::Step(step) => ("data-step", json!(step)),
        _ => return None,
    };
    Some(json!({ "type": kind, "id": part.id, "data": data }))
}

pub(super) fn file(file: &File) -> Value {
    let File { url, media_type, name, .. } = file;
    without_nulls(json!({ "type": "file", "url": url, "mediaType": media_type, "filename": name }))
}

fn tool(call: &Call) -> Value {
    let mut part = json!({
        "type": format!("tool-{}", call.name),
        "toolCallId": call.id,
        "input": input(call),
        "providerExecuted": !is_for_page(call),
        "toolMetadata": metadata(call),
    });
    let (state, detail) = match &call.state {
        CallState::Writing => ("input-streaming", None),
        CallState::Asked { id, is_external: false, .. } => {
            ("approval-requested", Some(("approval", json!({ "id": id }))))
        }
        CallState::Ended(ending) if ending.status == CallStatus::Rejected => {
            ("output-denied", Some(("approval", json!({ "id": call.id, "approved": false }))))
        }
        CallState::Ended(ending) if ending.status.is_error() => {
            ("output-error", Some(("errorText", error_text(ending))))
        }
        CallState::Ended(ending) => ("output-available", Some(("output", output(ending)))),
        CallState::Waiting => ("output-available", Some(("output", metadata(call)))),
        _ => ("input-available", None),
    };
    part["state"] = state.into();
    if let Some((name, value)) = detail {
        part[name] = value;
    }
    part
}

/// Only such a call reaches the page's `onToolCall`.
pub(super) fn is_for_page(call: &Call) -> bool {
    matches!(call.state, CallState::Asked { is_external: true, .. })
}

pub(super) fn metadata(call: &Call) -> Value {
    json!({ "status": call.state.status() })
}

pub(super) fn input(call: &Call) -> Value {
    serde_json::from_str(call.arguments()).unwrap_or_else(|_| json!({}))
}

/// The history has a result as text, in which the text `7` and the number look the same.
pub(super) fn output(ending: &Ending) -> Value {
    let text = ending.text();
    let json =
        serde_json::from_str(&text).ok().filter(|it: &Value| it.is_object() || it.is_array());
    json.unwrap_or(text.into())
}

pub(super) fn error_text(ending: &Ending) -> Value {
    ending.result.as_deref().map_or(json!(ending.status), Value::from)
}
