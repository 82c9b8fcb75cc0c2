//! The AI SDK's UI message stream, which builds one message of the assistant's.

mod answer_id;
mod messages;
mod request;

use std::collections::HashMap;

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use swarm_core::history::CallStatus;

use crate::ask::Ask;
use crate::problem::Problem;
use crate::stream::{Events, Protocol, Sent, SentById, without_nulls};
use crate::view::{Call, CallState, Content, Entry, Status, Transcript, Words};

#[derive(Default)]
pub(crate) struct AiSdk {
    /// The id of the user's message whose answer is built. `None` stands for the last.
    question: Option<String>,
    held: Option<Held>,
    /// How many steps the client's message has. Each reply is one.
    steps: usize,
    is_in_step: bool,
}

/// What a client has of a message that it carries on. It only decides what is sent again.
#[derive(Default)]
struct Held {
    id: String,
    steps: usize,
    /// The number of each reply's step, by the reply's id.
    replies: HashMap<String, usize>,
    texts: usize,
    reasonings: usize,
    calls: HashMap<String, HeldCall>,
    /// Its last step broke off, and is not counted.
    is_cut: bool,
}

struct HeldCall {
    step: usize,
    has_files: bool,
    is_declined: bool,
}

impl Protocol for AiSdk {
    const HEADERS: &[(&str, &str)] = &[("x-vercel-ai-ui-message-stream", "v1")];

    fn read(body: &[u8]) -> Result<(Ask, Self), Problem> {
        request::read(body)
    }

    fn refuse(self, problem: Problem) -> Response {
        problem.into_response()
    }

    fn history(transcript: &Transcript) -> Value {
        without_nulls(json!({
            "messages": messages::list(transcript),
            "status": transcript.status.name(),
            "context": transcript.context,
        }))
    }

    fn begin(&mut self, transcript: &Transcript, sent: &mut SentById, out: &mut Events) {
        let last = || transcript.last_question().unwrap_or_default().into();
        let id = answer_id::of(self.question.get_or_insert_with(last), transcript);
        // Under any id but its own, a client would show the message that it carries on twice.
        let id = self.held.as_ref().map_or(&id, |held| &held.id);
        out.push(json!({ "type": "start", "messageId": id }));
        let entries: Vec<_> = self.entries(transcript).collect();
        let Some(held) = &mut self.held else { return };
        if held.is_cut {
            out.push(json!({ "type": "reset-step" }));
        }
        self.steps = held.steps;
        let mut step = 0;
        for entry in entries {
            let take = |count: &mut usize| count.checked_sub(1).map(|rest| *count = rest).is_some();
            let sent = Sent::of(entry, sent);
            sent.is_started = match &entry.part.content {
                Content::Reply { .. } => {
                    held.replies.get(&*entry.part.id).inspect(|it| step = **it).is_some()
                }
                Content::Text(_) => take(&mut held.texts),
                Content::Reasoning(_) => take(&mut held.reasonings),
                Content::Call(call) => held.calls.contains_key(&call.id),
                _ => false,
            };
            (sent.step, sent.is_ended) = (step, sent.is_started);
            if let Content::Call(call) = &entry.part.content
                && let Some(&HeldCall { step, has_files, is_declined }) = held.calls.get(&call.id)
            {
                (sent.step, sent.has_files, sent.is_declined) = (step, has_files, is_declined);
                // The page has been given this call once, and may be performing it.
                sent.state = messages::is_for_page(call).then(|| call.state.clone());
            }
        }
    }

    /// A client can drop only its last step. A reply that starts again is always in that one.
    fn retract(&mut self, transcript: &Transcript, sent: &mut SentById, out: &mut Events) {
        if sent.iter().any(|(id, it)| it.step == self.steps && it.is_void(id, transcript)) {
            out.push(json!({ "type": "reset-step" }));
            let is_reply = |id: &str| {
                transcript
                    .get(id)
                    .is_some_and(|it| matches!(it.part.content, Content::Reply { .. }))
            };
            sent.retain(|id, it| it.step != self.steps || is_reply(id));
        }
    }

    fn write(
        &mut self,
        transcript: &Transcript,
        since: u64,
        sent: &mut SentById,
        out: &mut Events,
    ) {
        for entry in self.entries(transcript).filter(|it| it.changed > since) {
            let sent = Sent::of(entry, sent);
            let is_new = !sent.is_started;
            match &entry.part.content {
                Content::Reply { .. } if sent.start() => {
                    self.finish_step(out);
                    out.push(json!({ "type": "start-step" }));
                    (self.steps, self.is_in_step) = (self.steps + 1, true);
                }
                Content::Reasoning(words) => write_words("reasoning", entry, words, sent, out),
                Content::Text(words) => write_words("text", entry, words, sent, out),
                Content::Call(call) => {
                    // A client would take an input in a later step for another call.
                    let takes_input = is_new || sent.step == self.steps;
                    write_call(entry, call, takes_input, sent, out);
                }
                _ => sent.is_started = true,
            }
            if is_new {
                sent.step = self.steps;
            }
            out.extend(messages::data(&entry.part));
        }
    }

    fn end(&mut self, transcript: &Transcript, status: &Status, out: &mut Events) {
        self.finish_step(out);
        if let Some(context) = transcript.context.as_ref().filter(|it| !it.is_null()) {
            out.push(json!({ "type": "data-context", "data": context, "transient": true }));
        }
        out.push(json!({ "type": "data-status", "data": status.name(), "transient": true }));
        out.push(match status {
            Status::Failed(problem) => json!({ "type": "error", "errorText": problem.text }),
            Status::Stopped => json!({ "type": "abort" }),
            Status::Paused => json!({ "type": "finish", "finishReason": "tool-calls" }),
            _ => json!({ "type": "finish", "finishReason": "stop" }),
        });
        out.0.extend(b"data: [DONE]\n\n");
    }
}

impl AiSdk {
    /// The entries of the message that is built. A decision on a deferred call carries an earlier
    /// message on, which then also gets what this turn adds after later ones.
    fn entries<'t>(&self, transcript: &'t Transcript) -> impl Iterator<Item = &'t Entry> + use<'t> {
        let (entries, question) =
            (&transcript.entries, self.question.as_deref().unwrap_or_default());
        let start = match entries.iter().rposition(|it| it.user_id() == Some(question)) {
            Some(position) => position + 1,
            None if question.is_empty() => 0,
            None => entries.len(),
        };
        let own = entries[start..].iter().take_while(|it| it.user_id().is_none()).count();
        let (own, later) = entries[start..].split_at(own);
        let later = if self.held.is_some() { later } else { &[] };
        own.iter().chain(later.iter().filter(|it| !it.is_old()))
    }

    fn finish_step(&mut self, out: &mut Events) {
        if std::mem::take(&mut self.is_in_step) {
            out.push(json!({ "type": "finish-step" }));
        }
    }
}

fn write_words(kind: &str, entry: &Entry, words: &Words, sent: &mut Sent, out: &mut Events) {
    let id = &entry.part.id;
    if sent.start() {
        out.push(json!({ "type": format!("{kind}-start"), "id": id }));
    }
    if let Some(delta) = sent.rest(&words.text) {
        out.push(json!({ "type": format!("{kind}-delta"), "id": id, "delta": delta }));
    }
    if words.is_whole && sent.end() {
        out.push(json!({ "type": format!("{kind}-end"), "id": id }));
    }
}

fn write_call(entry: &Entry, call: &Call, takes_input: bool, sent: &mut Sent, out: &mut Events) {
    let (id, is_new) = (&call.id, sent.start());
    let chunk = |kind: &str, field: &str, value: Value| {
        let (is_ours, metadata) = (!messages::is_for_page(call), messages::metadata(call));
        json!({
            "type": kind, "toolCallId": id, field: value,
            "providerExecuted": is_ours, "toolMetadata": metadata,
        })
    };
    if call.state == CallState::Writing {
        if is_new {
            out.push(chunk("tool-input-start", "toolName", json!(call.name)));
        }
        if let Some(delta) = sent.rest(&entry.streamed.arguments) {
            out.push(
                json!({ "type": "tool-input-delta", "toolCallId": id, "inputTextDelta": delta }),
            );
        }
        return;
    }
    let has_changed = sent.reach(&call.state);
    if has_changed && takes_input {
        let mut input = chunk("tool-input-available", "input", messages::input(call));
        input["toolName"] = json!(call.name);
        out.push(input);
    }
    if let Some(text) = sent.report(entry) {
        let data = json!({ "toolCallId": id, "text": text });
        out.push(json!({ "type": "data-progress", "data": data, "transient": true }));
    }
    let ask = |approval: &str| json!({ "type": "tool-approval-request", "toolCallId": id, "approvalId": approval });
    match &call.state {
        _ if !has_changed => {}
        CallState::Asked { id, is_external: false, .. } => out.push(ask(id)),
        // A client posts its approvals only once every other call of the step has an output.
        CallState::Waiting => {
            out.push(chunk("tool-output-available", "output", messages::metadata(call)));
        }
        CallState::Ended(ending) if ending.status == CallStatus::Rejected => {
            // A denied part is valid only with an approval that was refused.
            if !sent.is_declined {
                out.push(ask(id));
                out.push(json!({ "type": "tool-approval-response", "approvalId": id, "approved": false }));
            }
            out.push(json!({ "type": "tool-output-denied", "toolCallId": id }));
        }
        CallState::Ended(ending) if ending.status.is_error() => {
            out.push(chunk("tool-output-error", "errorText", messages::error_text(ending)));
        }
        CallState::Ended(ending) => {
            out.push(chunk("tool-output-available", "output", messages::output(ending)));
            if !sent.has_files {
                out.extend(ending.files.iter().map(messages::file));
            }
        }
        _ => {}
    }
}
