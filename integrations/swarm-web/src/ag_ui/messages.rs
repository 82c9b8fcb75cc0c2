//! A transcript as AG-UI's list of messages.

use serde_json::{Value, json};
use swarm_core::File;

use super::result_id;
use crate::stream::without_nulls;
use crate::view::{Call, CallState, Content, Ending, Entry, Part};

/// `has_result` says whether a call's result is listed, or left to be streamed.
pub(super) fn list<'e>(
    entries: impl IntoIterator<Item = &'e Entry>,
    has_result: impl Fn(&Entry) -> bool,
) -> Vec<Value> {
    let (mut messages, mut author) = (Vec::new(), None);
    for entry in entries {
        let id = &*entry.part.id;
        match &entry.part.content {
            Content::User { id, text, files } => {
                messages.push(json!({ "id": id, "role": "user", "content": content(text, files) }));
            }
            Content::Reply { author: name } => author = Some((id, &**name)),
            Content::Reasoning(words) => {
                messages.push(json!({ "id": id, "role": "reasoning", "content": words.text }));
            }
            Content::Text(words) => {
                assistant(&mut messages, &words.message, author)["content"] = json!(words.text);
            }
            Content::Call(call) => {
                let calls = &mut assistant(&mut messages, &call.message, author)["toolCalls"];
                match calls {
                    Value::Array(calls) => calls.push(tool_call(call)),
                    _ => *calls = json!([tool_call(call)]),
                }
                if let (CallState::Ended(ending), true) = (&call.state, has_result(entry)) {
                    messages.push(tool_message(call, ending));
                }
            }
            Content::Handoff { .. } | Content::Step(_) => {
                messages.extend(activity(&entry.part).map(|(kind, content)| {
                    json!({ "id": id, "role": "activity", "activityType": kind, "content": content })
                }));
            }
        }
    }
    messages
}

/// The assistant's message of this id. A reply gets one only once it has text or a call.
fn assistant<'m>(
    messages: &'m mut Vec<Value>,
    id: &str,
    author: Option<(&str, &str)>,
) -> &'m mut Value {
    let last = messages.iter().rposition(|it| it["role"] != "tool");
    let position = last.filter(|&it| messages[it]["id"] == id).unwrap_or_else(|| {
        let name = author.filter(|(reply, _)| *reply == id).map(|(_, name)| name);
        messages.push(without_nulls(json!({ "id": id, "role": "assistant", "name": name })));
        messages.len() - 1
    });
    &mut messages[position]
}

fn tool_call(call: &Call) -> Value {
    let interrupt = match &call.state {
        CallState::Asked { id, is_external: false, .. } => Some(id),
        _ => None,
    };
    json!({
        "id": call.id,
        "type": "function",
        "function": { "name": call.name, "arguments": call.arguments() },
        "metadata": without_nulls(json!({ "status": call.state.status(), "interruptId": interrupt })),
    })
}

fn tool_message(call: &Call, ending: &Ending) -> Value {
    without_nulls(json!({
        "id": result_id(&call.id),
        "role": "tool",
        "toolCallId": call.id,
        "content": content(&ending.text(), &ending.files),
        "error": ending.status.is_error().then_some(ending.status),
    }))
}

pub(super) const ACTIVITY_TYPES: [&str; 2] = ["handoff", "step"];

pub(super) fn activity(part: &Part) -> Option<(&'static str, Value)> {
    match &part.content {
        Content::Handoff { from, to } => Some(("handoff", json!({ "from": from, "to": to }))),
        Content::Step(step) => Some(("step", json!(step))),
        _ => None,
    }
}

pub(super) fn content(text: &str, files: &[File]) -> Value {
    if files.is_empty() {
        return text.into();
    }
    let text = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
    let files = files.iter().map(|file| {
        let (kind, value) = file.base64().map_or(("url", &*file.url), |data| ("data", data));
        without_nulls(json!({
            "type": if file.is_image() { "image" } else { "document" },
            "source": { "type": kind, "value": value, "mimeType": file.media_type },
            "metadata": file.name.as_ref().map(|name| json!({ "filename": name })),
        }))
    });
    text.into_iter().chain(files).collect()
}
