//! What a provider is asked.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::Reply;
use super::settings::{self, Settings};
use crate::history::{Memo, Message, Usage};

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
    /// Whether this provider is called by that of another `Model`, which makes any retries itself.
    pub(super) is_retried: bool,
    /// Told what the current attempt has cost so far, for when its future is dropped.
    pub(crate) on_progress: Option<&'a (dyn Fn(Usage) + Send + Sync)>,
    /// Text that the instructions are likely to be, already encoded.
    pub(crate) constant: Option<&'a Constant>,
    /// How many bytes at the start of the instructions are likely to be the same in every
    /// conversation, if the rest is not. Otherwise 0.
    pub(crate) stable_length: usize,
}

/// Instructions that are a constant of the program, with their JSON.
pub(crate) struct Constant {
    pub text: String,
    pub json: String,
}

impl Constant {
    pub fn new(text: String) -> Self {
        Self { json: Value::from(&*text).to_string(), text }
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
            is_retried: false,
            on_progress: None,
            constant: None,
            stable_length: 0,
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

    /// Says that the model has begun its reply, and what this attempt has cost so far.
    ///
    /// If the attempt then times out, its error has this usage, and it is not repeated.
    pub fn report_progress(&self, usage: Usage) {
        if let Some(on_progress) = self.on_progress {
            on_progress(usage);
        }
    }

    /// Says that another attempt follows. If earlier attempts have used tokens, it also reports a
    /// usage of zero, which marks where the counts of the next attempt begin.
    pub(super) fn restart(&self, spent: Usage) {
        self.emit(Delta::Restart);
        if spent.total_tokens() > 0 {
            self.report_progress(Usage::default());
        }
    }

    /// Emits a whole reply word by word, as a model would.
    pub(super) fn stream_words(&self, reply: &Reply) {
        let Some(emit) = self.on_delta else { return };
        let words = |text| str::split_inclusive(text, ' ');
        for delta in reply.deltas() {
            match delta {
                Delta::Text(text) => words(text).map(Delta::Text).for_each(emit),
                Delta::Reasoning(text) => words(text).map(Delta::Reasoning).for_each(emit),
                Delta::Arguments { index, text } => {
                    words(text).for_each(|text| emit(Delta::Arguments { index, text }));
                }
                other => emit(other),
            }
        }
    }

    /// A copy that shares this request's text, messages and tools.
    pub(super) fn borrowed(&self) -> Request<'_> {
        Request {
            instructions: Cow::Borrowed(&self.instructions),
            messages: Cow::Borrowed(&self.messages),
            tools: Cow::Borrowed(&self.tools),
            ..*self
        }
    }
}

crate::impl_debug!(Request<'a>, |it| {
    agent: it.agent,
    instructions: it.instructions,
    messages: it.messages,
    tools: it.tool_names(),
    choices: it.choices,
    streams: it.on_delta.is_some(),
    settings: it.settings,
});

/// A piece of a reply that is still being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More text.
    Text(&'a str),
    /// More reasoning.
    Reasoning(&'a str),
    /// The start of the next call.
    Call {
        /// Its place among the reply's calls, counted from 0.
        index: usize,
        /// Its id, which may be empty.
        id: &'a str,
        /// What it calls.
        name: &'a str,
    },
    /// More of the arguments of a call that has started.
    Arguments {
        /// The call's place.
        index: usize,
        /// The next piece of their JSON.
        text: &'a str,
    },
    /// All that came so far is void, and the reply starts again.
    Restart,
}

impl Delta<'_> {
    pub(super) fn is_empty(self) -> bool {
        matches!(self, Self::Text("") | Self::Reasoning("") | Self::Arguments { text: "", .. })
    }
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
