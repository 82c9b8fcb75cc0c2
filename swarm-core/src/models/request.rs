//! What a provider is asked, and what it answers.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use crate::history::{Memo, Message, ProviderState, Usage};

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
    pub tools: Vec<Arc<ToolSpec>>,
    /// Present when the caller is streaming.
    pub on_delta: Option<&'a (dyn Fn(Delta<'_>) + Send + Sync)>,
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
            tools: Vec::new(),
            on_delta: None,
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
    pub(crate) encoded: Memo,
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

/// A model's whole reply.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// What it said.
    pub text: String,
    /// What it called, in order.
    pub calls: Vec<ToolCall>,
    /// What it cost.
    pub usage: Usage,
    /// What the provider needs back with this reply in later requests.
    pub provider_state: Option<ProviderState>,
}

/// A call just as the model made it. The conversation copes with anything in these fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolCall {
    /// May be empty or repeated.
    pub id: String,
    /// May name nothing that exists.
    pub name: String,
    /// May be empty or malformed JSON.
    pub arguments: String,
}
