//! `tracing` spans, named as OpenTelemetry's conventions for generative AI name them.

use std::collections::HashMap;

use serde_json::{Value, json};
use tracing::field::{Empty, display};
use tracing::{Span, info_span};

use super::performer::Performer;
use crate::engine::{Error, ErrorKind, Event, EventKind, Ran, Run, Segment, StepPath, Turn};
use crate::graph::Tool;
use crate::history::{Message, Role, Usage};
use crate::models::{Model, Reply, Request};

/// The span of a turn, and those of the agents and steps at work in it.
pub(super) struct Spans {
    turn: Span,
    open: HashMap<Vec<Segment>, Span>,
    /// Tells agents from flows and tools, which a path alone does not.
    program: Option<std::sync::Arc<crate::engine::Program>>,
}

impl Spans {
    pub fn new(performer: &Performer<'_>) -> Self {
        let name = &*performer.shared.program.graph.name;
        let turn = info_span!(
            "invoke_workflow",
            otel.name = format_args!("invoke_workflow {name}"),
            otel.status_code = Empty,
            error.type = Empty,
            gen_ai.operation.name = "invoke_workflow",
            gen_ai.workflow.name = name,
            gen_ai.conversation.id = performer.conversation_id,
        );
        let program =
            (!turn.is_disabled()).then(|| std::sync::Arc::clone(&performer.shared.program));
        Self { turn, open: HashMap::new(), program }
    }

    pub fn are_recorded(&self) -> bool {
        self.program.is_some()
    }

    /// The span of the agent or step at this path, opened with those above it if need be.
    pub fn around(&mut self, path: &StepPath) -> Span {
        let Some(program) = &self.program else { return Span::none() };
        let mut span = self.turn.clone();
        for (depth, segment) in path.segments().iter().enumerate() {
            let name = &*segment.name;
            let open = || match program.flow_named(name) {
                Some(_) => info_span!(
                    parent: &span,
                    "invoke_workflow",
                    otel.name = format_args!("invoke_workflow {name}"),
                    otel.status_code = Empty,
                    error.type = Empty,
                    gen_ai.operation.name = "invoke_workflow",
                    gen_ai.workflow.name = name,
                ),
                None if program.agent_named(name).is_some() || depth == 0 => info_span!(
                    parent: &span,
                    "invoke_agent",
                    otel.name = format_args!("invoke_agent {name}"),
                    otel.status_code = Empty,
                    error.type = Empty,
                    gen_ai.operation.name = "invoke_agent",
                    gen_ai.agent.name = name,
                ),
                // A tool step has the span of its call, and needs no other.
                None => Span::none(),
            };
            let own = self.open.entry(path.segments()[..=depth].to_vec()).or_insert_with(open);
            if !own.is_none() {
                span = own.clone();
            }
        }
        span
    }

    pub fn observe(&mut self, event: &Event) {
        match &event.kind {
            _ if !self.are_recorded() => {}
            EventKind::Transfer(transfer) => {
                tracing::info!(parent: &self.turn, from = transfer.from, to = transfer.to, cause = %transfer.cause, "transfer");
                self.open.clear();
            }
            EventKind::StepFinished(step) => {
                if let (Some(span), Err(_)) =
                    (self.open.remove(event.path.segments()), &step.output)
                {
                    record_failure(&span, "step_failed");
                }
            }
            _ => {}
        }
    }

    pub fn finish(&mut self, result: &Result<Turn, Error>) {
        self.open.clear();
        if let Err(error) = result {
            record_failure(&self.turn, &error_type(error.kind()));
            tracing::warn!(parent: &self.turn, error = error_type(error.kind()), "the turn failed");
        }
    }
}

pub(super) fn chat(parent: &Span, model: &Model, request: &Request<'_>, content: bool) -> Span {
    let span = info_span!(
        parent: parent,
        "chat",
        otel.name = format_args!("chat {}", model.name()),
        otel.kind = "client",
        otel.status_code = Empty,
        error.type = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = match model.provider_name() {
            "openai-chat" => "openai",
            "gemini" => "gcp.gemini",
            other => other,
        },
        gen_ai.request.model = model.name(),
        gen_ai.agent.name = request.agent,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        gen_ai.usage.reasoning.output_tokens = Empty,
        gen_ai.system_instructions = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
    );
    if content && !span.is_disabled() {
        let messages: Value =
            request.messages.iter().flat_map(|message| input_messages(message)).collect();
        span.record(
            "gen_ai.system_instructions",
            display(json!([text_part(&request.instructions)])),
        );
        span.record("gen_ai.input.messages", display(messages));
    }
    span
}

pub(super) fn record_reply(
    span: &Span,
    reply: &Result<Reply, ErrorKind>,
    usage: Usage,
    content: bool,
) {
    if span.is_disabled() {
        return;
    }
    for (field, tokens) in [
        ("gen_ai.usage.input_tokens", usage.input_tokens),
        ("gen_ai.usage.output_tokens", usage.output_tokens),
        ("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens),
        ("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens),
        ("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens),
    ] {
        // OpenTelemetry's integers are signed, and an unsigned one would be exported as text.
        span.record(field, i64::try_from(tokens).unwrap_or(i64::MAX));
    }
    match reply {
        Err(error) => record_failure(span, &error_type(error)),
        Ok(reply) if content => {
            let calls =
                reply.calls.iter().map(|call| call_part(&call.id, &call.name, &call.arguments));
            let reason = if reply.calls.is_empty() { "stop" } else { "tool_call" };
            let message = json!({ "role": "assistant", "parts": parts(&reply.text, calls), "finish_reason": reason });
            span.record("gen_ai.output.messages", display(json!([message])));
        }
        Ok(_) => {}
    }
}

pub(super) fn tool(parent: &Span, tool: &Tool, run: &Run, content: bool) -> Span {
    info_span!(
        parent: parent,
        "execute_tool",
        otel.name = format_args!("execute_tool {}", tool.name),
        otel.status_code = Empty,
        error.type = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = &*tool.name,
        gen_ai.tool.type = "function",
        gen_ai.tool.call.id = run.call_id,
        gen_ai.tool.call.arguments = content.then(|| display(json!(run.arguments))),
        gen_ai.tool.call.result = Empty,
    )
}

pub(super) fn record_run(span: &Span, tool: &str, ran: &Ran, content: bool) {
    match ran {
        Ran::Returned(Ok(output), _) if content => {
            _ = span.record("gen_ai.tool.call.result", display(&output.value))
        }
        Ran::Returned(Ok(_), _) | Ran::Refused(_) => {}
        Ran::Returned(Err(error), _) => {
            record_failure(span, "tool_error");
            if let Some(error) = error.hidden() {
                tracing::error!(parent: span, tool, error, "a tool failed");
            }
        }
        Ran::Panicked(panic) => {
            record_failure(span, "panic");
            tracing::error!(parent: span, tool, panic, "a tool panicked");
        }
        Ran::TimedOut { .. } => {
            record_failure(span, "timeout");
            tracing::warn!(parent: span, tool, "a tool timed out");
        }
    }
}

fn record_failure(span: &Span, error_type: &str) {
    span.record("otel.status_code", "error").record("error.type", error_type);
}

/// The kind's name alone, since an error's message can quote a prompt.
fn error_type(error: &ErrorKind) -> String {
    let debug = match error {
        ErrorKind::Model(error) => format!("{:?}", error.kind()),
        other => format!("{other:?}"),
    };
    debug.chars().take_while(char::is_ascii_alphabetic).collect()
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
    json!({ "type": "tool_call", "id": id, "name": name, "arguments": arguments })
}
