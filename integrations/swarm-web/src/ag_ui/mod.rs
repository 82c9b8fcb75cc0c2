//! AG-UI 1.0. A run streams what its turn adds, and ends with a snapshot of all messages.

mod messages;
mod request;

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::ask::Ask;
use crate::problem::{Code, Problem};
use crate::stream::{Events, Protocol, Sent, SentById, event_stream, without_nulls};
use crate::view::{BEFORE_THE_TURN, Call, CallState, Content, Entry, Status, Transcript, Words};

pub(crate) struct AgUi {
    thread_id: String,
    run_id: String,
    /// The ids of the client's messages, without results. Empty once the stream has begun.
    posted: Vec<String>,
    /// The event that closes each thing that is open, since a run cannot finish before they have.
    open: Vec<Value>,
}

fn result_id(call_id: &str) -> String {
    format!("{call_id}-result")
}

impl Protocol for AgUi {
    fn read(body: &[u8]) -> Result<(Ask, Self), Problem> {
        request::read(body)
    }

    /// The protocol reports a run that does not fit its thread as an event.
    fn refuse(self, problem: Problem) -> Response {
        if !matches!(problem.code, Code::Busy | Code::Conflict | Code::Refused) {
            return problem.into_response();
        }
        let mut out = Events::default();
        self.start(&mut out);
        out.push(run_error(&problem));
        event_stream::<Self>(out.0.into())
    }

    fn history(transcript: &Transcript) -> Value {
        without_nulls(json!({
            "messages": messages::list(&transcript.entries, |_| true),
            "status": transcript.status.name(),
            "state": transcript.context,
            "interrupts": interrupts(transcript),
            "pendingToolCallIds": front_end_calls(transcript),
        }))
    }

    fn begin(&mut self, transcript: &Transcript, sent: &mut SentById, out: &mut Events) {
        self.start(out);
        // The client should start with all that was there, and with the message that began the turn.
        let last_user = transcript.entries.iter().rposition(|it| it.user_id().is_some());
        let entries = transcript.entries.iter().enumerate();
        let known = entries.filter(|(index, it)| it.is_old() || Some(*index) <= last_user);
        let known: Vec<_> = known.map(|(_, entry)| entry).collect();
        for entry in known.iter().filter(|it| !it.is_old()) {
            Sent::of(entry, sent).complete();
        }
        let messages = messages::list(known, |entry| entry.changed == BEFORE_THE_TURN);
        let ids = messages.iter().filter(|it| it["role"] != "tool" && it["role"] != "activity");
        if !ids.map(|it| it["id"].as_str()).eq(self.posted.iter().map(|id| Some(&**id))) {
            // A snapshot adds what a client lacks at the end of its list, wherever that belongs.
            out.push(snapshot(Vec::new()));
            out.push(snapshot(messages));
        }
        self.posted = Vec::new();
    }

    fn retract(&mut self, transcript: &Transcript, sent: &mut SentById, out: &mut Events) {
        let void: Vec<_> = sent.extract_if(|id, it| it.is_void(id, transcript)).collect();
        if void.is_empty() {
            return;
        }
        // Nothing that outlasts a removal is still being written, so the snapshot completes it.
        for entry in &transcript.entries {
            if let Some(sent) = sent.get_mut(&entry.part.id) {
                sent.is_ended |= !matches!(entry.part.content, Content::Step(_));
            }
        }
        out.extend(self.open.extract_if(.., |it| it["type"] != "STEP_FINISHED"));
        let is_sent = |it: &&Entry| it.is_old() || sent.contains_key(&it.part.id);
        let mut messages = messages::list(transcript.entries.iter().filter(is_sent), |_| true);
        // A client keeps its reasoning through a snapshot that has none.
        let reasoning = void.iter().filter(|(id, _)| id.ends_with("-reasoning"));
        messages.extend(
            reasoning.map(|(id, _)| json!({ "id": id, "role": "reasoning", "content": "" })),
        );
        out.push(snapshot(messages));
    }

    fn write(
        &mut self,
        transcript: &Transcript,
        since: u64,
        sent: &mut SentById,
        out: &mut Events,
    ) {
        for entry in transcript.entries.iter().filter(|it| it.changed > since.max(BEFORE_THE_TURN))
        {
            let (id, sent) = (&entry.part.id, Sent::of(entry, sent));
            if entry.is_old() {
                sent.complete();
            }
            match &entry.part.content {
                Content::Reply { .. } => {}
                Content::User { id, text, .. } => {
                    let words = Words { message: id.clone(), text: text.clone(), is_whole: true };
                    self.write_text(&words, json!({ "role": "user" }), sent, out);
                }
                Content::Text(words) => {
                    let name = match transcript.get(&words.message).map(|it| &it.part.content) {
                        Some(Content::Reply { author }) if !sent.is_started => Some(author),
                        _ => None,
                    };
                    self.write_text(words, json!({ "role": "assistant", "name": name }), sent, out);
                }
                Content::Reasoning(words) => self.write_reasoning(id, words, sent, out),
                Content::Call(call) => self.write_call(entry, call, sent, out),
                Content::Handoff { .. } | Content::Step(_) => self.write_activity(entry, sent, out),
            }
        }
    }

    fn end(&mut self, transcript: &Transcript, status: &Status, out: &mut Events) {
        out.extend(self.open.drain(..));
        if let Some(state) = transcript.context.as_ref().filter(|it| !it.is_null()) {
            out.push(json!({ "type": "STATE_SNAPSHOT", "snapshot": state }));
        }
        out.push(snapshot(messages::list(&transcript.entries, |_| true)));
        let (interrupts, calls) = (interrupts(transcript), front_end_calls(transcript));
        let outcome = match status {
            Status::Failed(problem) => return out.push(run_error(problem)),
            _ if !interrupts.is_empty() => json!({ "type": "interrupt", "interrupts": interrupts }),
            Status::Stopped => json!({ "type": "cancelled" }),
            _ => json!({ "type": "success", "pendingToolCallIds": calls }),
        };
        out.push(json!({
            "type": "RUN_FINISHED",
            "threadId": self.thread_id,
            "runId": self.run_id,
            "outcome": outcome,
            "metadata": { "status": status.name() },
        }));
    }
}

impl AgUi {
    fn start(&self, out: &mut Events) {
        let Self { thread_id, run_id, .. } = self;
        out.push(json!({
            "type": "RUN_STARTED", "threadId": thread_id, "runId": run_id, "protocolVersion": "1.0",
        }));
    }

    /// Sends an event that was noted as closing something.
    fn close(&mut self, closing: Value, out: &mut Events) {
        if let Some(position) = self.open.iter().position(|it| *it == closing) {
            out.push(self.open.remove(position));
        }
    }

    fn write_text(&mut self, words: &Words, mut start: Value, sent: &mut Sent, out: &mut Events) {
        let id = &words.message;
        let end = || json!({ "type": "TEXT_MESSAGE_END", "messageId": id });
        if sent.start() {
            (start["type"], start["messageId"]) = (json!("TEXT_MESSAGE_START"), json!(id));
            out.push(start);
            self.open.push(end());
        }
        if let Some(delta) = sent.rest(&words.text) {
            out.push(json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": delta }));
        }
        if words.is_whole && sent.end() {
            self.close(end(), out);
        }
    }

    fn write_reasoning(&mut self, id: &str, words: &Words, sent: &mut Sent, out: &mut Events) {
        let event = |kind| json!({ "type": kind, "messageId": id });
        let ends = || ["REASONING_MESSAGE_END", "REASONING_END"].map(event);
        if sent.start() {
            out.push(event("REASONING_START"));
            out.push(
                json!({ "type": "REASONING_MESSAGE_START", "messageId": id, "role": "reasoning" }),
            );
            self.open.extend(ends());
        }
        if let Some(delta) = sent.rest(&words.text) {
            out.push(
                json!({ "type": "REASONING_MESSAGE_CONTENT", "messageId": id, "delta": delta }),
            );
        }
        if words.is_whole && sent.end() {
            ends().into_iter().for_each(|end| self.close(end, out));
        }
    }

    fn write_call(&mut self, entry: &Entry, call: &Call, sent: &mut Sent, out: &mut Events) {
        let id = &call.id;
        let arguments =
            |delta| json!({ "type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": delta });
        let end = || json!({ "type": "TOOL_CALL_END", "toolCallId": id });
        if sent.start() {
            out.push(json!({
                "type": "TOOL_CALL_START",
                "toolCallId": id,
                "toolCallName": call.name,
                "parentMessageId": call.message,
            }));
            self.open.push(end());
        }
        if let Some(delta) = sent.rest(&entry.streamed.arguments) {
            out.push(arguments(delta));
        }
        let report = sent.report(entry);
        // Hidden arguments are yet to be shown if the call turns out to wait for the caller.
        let is_whole = match call.state {
            CallState::Writing => false,
            CallState::Running => call.arguments.is_some() || report.is_some(),
            _ => true,
        };
        if is_whole && sent.end() {
            if sent.bytes == 0 {
                out.push(arguments(call.arguments()));
            }
            self.close(end(), out);
        }
        if let Some(text) = report {
            let value = json!({ "toolCallId": id, "text": text });
            out.push(json!({ "type": "CUSTOM", "name": "progress", "value": value }));
        }
        if let (true, CallState::Ended(ending)) = (sent.reach(&call.state), &call.state) {
            out.push(json!({
                "type": "TOOL_CALL_RESULT",
                "messageId": result_id(id),
                "toolCallId": id,
                "role": "tool",
                "content": messages::content(&ending.text(), &ending.files),
            }));
        }
    }

    /// A step is also an activity, since a client's list of messages keeps only those.
    fn write_activity(&mut self, entry: &Entry, sent: &mut Sent, out: &mut Events) {
        let Some((kind, content)) = messages::activity(&entry.part) else { return };
        let id = &entry.part.id;
        out.push(json!({
            "type": "ACTIVITY_SNAPSHOT", "messageId": id, "activityType": kind, "content": content,
        }));
        let Content::Step(step) = &entry.part.content else { return };
        let end = json!({ "type": "STEP_FINISHED", "stepName": step.path });
        // Overlapping calls of one flow share their paths, and only one step of a name can be open.
        if sent.start() && !self.open.contains(&end) {
            out.push(json!({ "type": "STEP_STARTED", "stepName": step.path }));
            self.open.push(end.clone());
        }
        if step.status != "running" && sent.end() {
            self.close(end, out);
        }
    }
}

fn snapshot(messages: Vec<Value>) -> Value {
    // Without this, a client keeps its activities through a snapshot that has none.
    let owned =
        json!({ "@ag-ui/client": { "authoritativeActivityTypes": messages::ACTIVITY_TYPES } });
    let mut event = json!({ "type": "MESSAGES_SNAPSHOT", "metadata": owned });
    event["messages"] = messages.into();
    event
}

fn run_error(problem: &Problem) -> Value {
    json!({ "type": "RUN_ERROR", "message": problem.text, "code": problem.code })
}

/// A deferred call is no interrupt, since a client sends nothing else until it has answered those.
fn interrupts(transcript: &Transcript) -> Vec<Value> {
    let interrupt = |call: &Call| match &call.state {
        CallState::Asked { id, is_external: false, is_deferred: false } => Some(json!({
            "id": id,
            "reason": "tool_call",
            "toolCallId": call.id,
            "responseSchema": {
                "type": "object",
                "properties": { "approved": { "type": "boolean" }, "reason": { "type": "string" } },
                "required": ["approved"],
                "additionalProperties": false,
            },
        })),
        _ => None,
    };
    transcript.calls().filter_map(interrupt).collect()
}

fn front_end_calls(transcript: &Transcript) -> Vec<&str> {
    let is_asked = |call: &&Call| matches!(call.state, CallState::Asked { is_external: true, .. });
    transcript.calls().filter(is_asked).map(|call| &*call.id).collect()
}
