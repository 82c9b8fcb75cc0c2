//! What a provider is asked.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Value;

use super::settings::{self, Settings};
use crate::history::{Memo, Message};

/// One request for a reply.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request<'a> {
    /// Who is to speak. Messages by anyone else are that author's, not the model's own.
    pub agent: &'a str,
    /// The system text.
    pub instructions: Cow<'a, str>,
    /// The conversation so far.
    pub messages: Cow<'a, [Arc<Message>]>,
    /// What the model may call.
    pub tools: Cow<'a, [Arc<ToolSpec>]>,
    /// The only texts that count as an answer, for a provider that can hold its model to them.
    /// Empty unless the `auto` manager is asked, whose last message lists them too.
    pub choices: &'a [String],
    /// Present when the caller is streaming.
    pub on_delta: Option<&'a (dyn Fn(Delta<'_>) + Send + Sync)>,
    /// The settings of the [`Model`](super::Model) that was asked, which fills this in.
    pub settings: &'a Settings,
    /// Text that the instructions are likely to be, already encoded.
    pub(crate) constant: Option<&'a Constant>,
}

/// Instructions that are a constant of the program, with their JSON.
pub(crate) struct Constant {
    pub text: &'static str,
    pub json: String,
}

impl Constant {
    pub fn new(text: &'static str) -> Self {
        Self { text, json: Value::from(text).to_string() }
    }
}

impl<'a> Request<'a> {
    /// A request with no tools, not streamed.
    pub fn new(
        agent: &'a str,
        instructions: impl Into<Cow<'a, str>>,
        messages: impl Into<Cow<'a, [Arc<Message>]>>,
    ) -> Self {
        Self {
            agent,
            instructions: instructions.into(),
            messages: messages.into(),
            tools: Cow::Borrowed(&[]),
            choices: &[],
            on_delta: None,
            settings: &settings::DEFAULT,
            constant: None,
        }
    }

    /// The names of the tools and handoffs on offer, in order.
    pub fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.name()).collect()
    }

    /// Passes a delta to the caller, if it is streaming.
    pub fn emit(&self, delta: Delta<'_>) {
        if let Some(on_delta) = self.on_delta {
            on_delta(delta);
        }
    }

    pub(super) fn stream_words(&self, text: &str) {
        text.split_inclusive(' ').for_each(|word| self.emit(Delta::Text(word)));
    }

    /// A copy that shares this request's text, messages and tools.
    pub(super) fn borrowed(&self) -> Request<'_> {
        Request {
            agent: self.agent,
            instructions: Cow::Borrowed(&self.instructions),
            messages: Cow::Borrowed(&self.messages),
            tools: Cow::Borrowed(&self.tools),
            choices: self.choices,
            on_delta: self.on_delta,
            settings: self.settings,
            constant: self.constant,
        }
    }
}

/// Passes deltas on, and knows whether a failed attempt has left text on the caller's screen.
pub(super) struct Shown<'r> {
    request: &'r Request<'r>,
    has_text: AtomicBool,
}

impl<'r> Shown<'r> {
    pub fn of(request: &'r Request<'r>) -> Self {
        Self { request, has_text: AtomicBool::new(false) }
    }

    pub fn relay(&self, delta: Delta<'_>) {
        self.has_text.store(delta != Delta::Restart, Relaxed);
        self.request.emit(delta);
    }

    pub fn take_back(&self) {
        if self.has_text.load(Relaxed) {
            self.relay(Delta::Restart);
        }
    }
}

/// News of a reply that is still being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More text.
    Text(&'a str),
    /// The text so far is void, and the reply starts again.
    Restart,
}

/// Something that a model may call.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    kind: ToolKind,
    name: String,
    description: String,
    parameters: Arc<Value>,
    pub(crate) encoded: Memo<Self>,
}

impl ToolSpec {
    /// `parameters` is a JSON Schema with an object at its root.
    pub fn new(
        kind: ToolKind,
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: impl Into<Arc<Value>>,
    ) -> Self {
        Self {
            kind,
            name: name.into(),
            description: description.into(),
            parameters: parameters.into(),
            encoded: Memo::default(),
        }
    }

    /// What calling it does.
    pub fn kind(&self) -> ToolKind {
        self.kind
    }

    /// The name to call.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When to call it.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments, before any API's dialect is applied.
    pub fn parameters(&self) -> &Arc<Value> {
        &self.parameters
    }
}

/// What calling a [`ToolSpec`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolKind {
    /// Runs a tool.
    Tool,
    /// Hands the conversation to another agent.
    Handoff,
    /// Runs a flow as a nested chat.
    Flow,
    /// Gives the agent's typed answer.
    FinalAnswer,
}
