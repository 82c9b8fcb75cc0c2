//! `tracing` spans, named as version 0.1.0 of OpenTelemetry's GenAI conventions names them.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;
use tracing::field::{Empty, display};
use tracing::level_filters::LevelFilter;
use tracing::{Span, info_span};

use super::executor::Executor;
use super::span_content;
use crate::engine::{
    Error, ErrorKind, Event, EventKind, Program, Segment, StepPath, ToolOutcome, Turn,
};
use crate::graph::Tool;
use crate::history::{DecisionRecord, Usage};
use crate::models::{Model, Reply, Request};
use crate::tools::Arguments;

/// The spans of one turn, if a subscriber wants them.
pub(super) struct Spans(Option<Box<Trace>>);

struct Trace {
    /// The agents and flows at work, by their paths.
    open: HashMap<Vec<Segment>, OpenSpan>,
    turn: OpenSpan,
    finished: bool,
    /// Tells agents from flows and tools, which a path alone does not.
    program: Arc<Program>,
    conversation_id: Option<String>,
}

/// The span of an agent, a flow or a turn, with the tokens of all the requests below it.
struct OpenSpan {
    span: Span,
    usage: Usage,
}

impl Drop for OpenSpan {
    fn drop(&mut self) {
        record_usage(&self.span, self.usage);
    }
}

/// A span's name is part of its call site, so this cannot be a function.
macro_rules! invocation {
    ($operation:literal, $parent:expr, $name:expr, $description:expr, $conversation_id:expr) => {
        OpenSpan {
            span: info_span!(
                parent: $parent,
                $operation,
                otel.name = format_args!("{} {}", $operation, $name),
                otel.status_code = Empty,
                error.type = Empty,
                gen_ai.operation.name = $operation,
                gen_ai.agent.name = $name,
                gen_ai.agent.description = Some($description).filter(|text| !text.is_empty()),
                gen_ai.conversation.id = $conversation_id,
                gen_ai.usage.input_tokens = Empty,
                gen_ai.usage.output_tokens = Empty,
            ),
            usage: Usage::default(),
        }
    };
}

/// Checked before any span is made, since with tracing's `log` feature even a disabled one does work.
fn are_wanted() -> bool {
    LevelFilter::current() >= LevelFilter::INFO
}

impl Spans {
    pub fn new(executor: &Executor<'_>) -> Self {
        if !are_wanted() {
            return Self(None);
        }
        let (program, id) = (&executor.shared.program, executor.setup.conversation_id.as_deref());
        let turn = invocation!("invoke_workflow", &Span::current(), &*program.graph.name, "", id);
        Self((!turn.span.is_disabled()).then(|| {
            Box::new(Trace {
                open: HashMap::new(),
                turn,
                finished: false,
                program: Arc::clone(program),
                conversation_id: id.map(str::to_owned),
            })
        }))
    }

    pub fn are_recorded(&self) -> bool {
        self.0.is_some()
    }

    /// The span of the agent or step at this path, opened with those above it if need be.
    pub fn around(&mut self, path: &StepPath) -> Span {
        self.0.as_mut().map_or_else(Span::none, |trace| trace.around(path.segments()))
    }

    pub fn observe(&mut self, event: &Event) {
        if let Some(trace) = &mut self.0 {
            trace.observe(event);
        }
    }

    pub fn finish(&mut self, result: &Result<Turn, Error>) {
        let failure = result.as_ref().err().map(|error| error_type(error.kind()));
        let mut trace = self.0.take();
        if let Some(error) = &failure {
            let turn = trace.as_ref().and_then(|trace| trace.turn.span.id());
            tracing::warn!(parent: turn, error, "the turn failed");
        }
        if let Some(trace) = &mut trace {
            trace.finished = true;
            if let Some(error) = &failure {
                trace.fail(error);
            }
        }
    }
}

impl Trace {
    fn around(&mut self, path: &[Segment]) -> Span {
        let Some((own, above)) = path.split_last() else { return self.turn.span.clone() };
        if let Some(open) = self.open.get(path) {
            return open.span.clone();
        }
        if above.is_empty() {
            // Outside flows there is one speaker at a time, so the one before has finished.
            self.open.clear();
        }
        let parent = self.around(above);
        let (name, id, graph) = (&*own.name, self.conversation_id.as_deref(), &self.program.graph);
        let agent = self.program.agent_named(name).map(|agent| &graph.members[agent].agent);
        let opened = if let Some(flow) = self.program.flow_named(name) {
            invocation!("invoke_workflow", &parent, name, &*graph.flows[flow].description, id)
        } else if agent.is_some() || above.is_empty() {
            let description = agent.map_or("", |agent| &*agent.description);
            invocation!("invoke_agent", &parent, name, description, id)
        } else {
            // A tool step has the span of its call, and needs no other.
            return parent;
        };
        self.open.entry(path.to_vec()).or_insert(opened).span.clone()
    }

    fn observe(&mut self, event: &Event) {
        let path = event.path.segments();
        match &event.kind {
            EventKind::Usage(usage) => {
                self.turn.usage += *usage;
                for depth in 1..=path.len() {
                    if let Some(open) = self.open.get_mut(&path[..depth]) {
                        open.usage += *usage;
                    }
                }
            }
            EventKind::Transfer(transfer) => {
                let (from, to, cause) = (&transfer.from, &transfer.to, transfer.cause);
                tracing::info!(parent: &self.turn.span, from, to, %cause, "transfer");
                self.open.clear();
            }
            EventKind::Result { call, .. } => {
                let (tool, call_id) = (&call.name, &call.id);
                for DecisionRecord { verdict, by, time, .. } in &call.decisions {
                    let (verdict, decided_at) = (verdict.as_str(), time.unix_millis());
                    let turn = &self.turn.span;
                    tracing::info!(parent: turn, tool, call_id, verdict, by, decided_at, "decision");
                }
            }
            EventKind::StepFinished(step) => {
                if let (Some(open), Err(_)) = (self.open.remove(path), &step.output) {
                    record_failure(&open.span, "StepFailed");
                }
            }
            _ => {}
        }
    }

    fn fail(&self, error_type: &str) {
        for invocation in self.open.values().chain([&self.turn]) {
            record_failure(&invocation.span, error_type);
        }
    }
}

/// A turn that was cancelled, or could not begin, must not look like one that went well.
impl Drop for Trace {
    fn drop(&mut self) {
        if !self.finished {
            self.fail("Aborted");
        }
    }
}

pub(super) fn chat(
    executor: &Executor<'_>,
    parent: &Span,
    model: &Model,
    request: &Request<'_>,
) -> Span {
    if !are_wanted() {
        return Span::none();
    }
    let span = info_span!(
        parent: parent,
        "chat",
        otel.name = format_args!("chat {}", model.name()),
        otel.kind = "client",
        otel.status_code = Empty,
        error.type = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = model.vendor(),
        gen_ai.request.model = model.name(),
        gen_ai.request.stream = request.on_delta.map(|_| true),
        gen_ai.agent.name = request.agent,
        gen_ai.conversation.id = executor.setup.conversation_id.as_deref(),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_write.input_tokens = Empty,
        gen_ai.usage.reasoning.output_tokens = Empty,
        gen_ai.system_instructions = Empty,
        gen_ai.tool.definitions = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
    );
    if executor.shared.settings.trace_content && !span.is_disabled() {
        span_content::record_request(&span, request);
    }
    span
}

pub(super) fn record_reply(
    span: &Span,
    reply: Result<&Reply, &Error>,
    usage: Usage,
    content: bool,
) {
    if span.is_disabled() {
        return;
    }
    record_usage(span, usage);
    match reply {
        Err(error) => record_failure(span, &error_type(error.kind())),
        Ok(reply) if content => span_content::record_reply(span, reply),
        Ok(_) => {}
    }
}

pub(super) fn tool(
    executor: &Executor<'_>,
    parent: &Span,
    tool: &Tool,
    call_id: &str,
    arguments: &Arguments,
) -> Span {
    if !are_wanted() {
        return Span::none();
    }
    let content = executor.shared.settings.trace_content;
    info_span!(
        parent: parent,
        "execute_tool",
        otel.name = format_args!("execute_tool {}", tool.name),
        otel.status_code = Empty,
        error.type = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.conversation.id = executor.setup.conversation_id.as_deref(),
        gen_ai.tool.name = &*tool.name,
        gen_ai.tool.description = &*tool.description,
        gen_ai.tool.type = "function",
        gen_ai.tool.call.id = call_id,
        gen_ai.tool.call.arguments = content.then(|| display(json!(arguments))),
        gen_ai.tool.call.result = Empty,
    )
}

pub(super) fn record_outcome(span: &Span, tool: &str, outcome: &ToolOutcome, content: bool) {
    // An error's text can quote an argument. An event with no span reaches the log but no trace.
    let parent = span.id().filter(|_| content);
    match outcome {
        ToolOutcome::Returned(Ok(output), _) if content => {
            let mut output = output.clone();
            _ = output.take_files();
            span.record("gen_ai.tool.call.result", display(&output.value));
        }
        ToolOutcome::Returned(Ok(_), _)
        | ToolOutcome::Refused(_)
        | ToolOutcome::Declined(_)
        | ToolOutcome::Vetted(_) => {}
        ToolOutcome::Returned(Err(error), _) => {
            record_failure(span, "ToolError");
            if let Some(error) = error.hidden() {
                tracing::error!(parent: parent, tool, error, "a tool failed");
            }
        }
        ToolOutcome::Panicked(panic) => {
            record_failure(span, "Panic");
            tracing::error!(parent: parent, tool, panic, "a tool panicked");
        }
        ToolOutcome::TimedOut { .. } | ToolOutcome::NeverStarted => {
            record_failure(span, "Timeout");
            tracing::warn!(parent: span, tool, "a tool timed out");
        }
    }
}

/// Leaves out a count of zero, which is what a provider gives when it was told none.
fn record_usage(span: &Span, usage: Usage) {
    let counts = [
        ("gen_ai.usage.input_tokens", usage.input_tokens),
        ("gen_ai.usage.output_tokens", usage.output_tokens),
        ("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens),
        ("gen_ai.usage.cache_write.input_tokens", usage.cache_write_tokens),
        ("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens),
    ];
    for (field, tokens) in counts.into_iter().filter(|(_, tokens)| *tokens > 0) {
        // OpenTelemetry's integers are signed, and an unsigned one would be exported as text.
        span.record(field, i64::try_from(tokens).unwrap_or(i64::MAX));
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
