//! What a provider answers.

use serde_json::Value;

use super::Delta;
use crate::graph::{FINAL_ANSWER_TOOL, HANDOFF_PREFIX};
use crate::history::{ProviderState, Usage};

/// A model's whole reply.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// The answer, or what the model said beside its calls.
    pub text: String,
    /// What it called, in order.
    pub calls: Vec<ToolCall>,
    /// Its readable reasoning, where the server shows any. This is no part of the answer.
    pub reasoning: Option<String>,
    /// The model that wrote it, as the server names it or else as it was configured.
    pub model: Option<String>,
    /// What it cost.
    pub usage: Usage,
    /// What the provider needs back with this reply in later requests.
    pub provider_state: Option<ProviderState>,
}

impl Reply {
    /// A reply of text alone.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A reply that calls one tool.
    pub fn call(name: impl Into<String>, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// A reply that hands off to `agent`. For a note or a payload, use [`call`](Self::call).
    pub fn handoff(agent: &str) -> Self {
        Self::default().and_handoff(agent)
    }

    /// A reply that gives an agent's typed answer.
    pub fn answer(answer: Value) -> Self {
        // A struct's fields are the arguments, and anything else is the one argument.
        let arguments =
            if answer.is_object() { answer } else { serde_json::json!({ "answer": answer }) };
        Self::call(FINAL_ANSWER_TOOL, arguments)
    }

    /// Adds a call. Its id is left empty, for the conversation to invent.
    #[must_use]
    pub fn and_call(self, name: impl Into<String>, arguments: Value) -> Self {
        self.and_raw_call("", name, arguments.to_string())
    }

    /// Adds a handoff.
    #[must_use]
    pub fn and_handoff(self, agent: &str) -> Self {
        self.and_raw_call("", format!("{HANDOFF_PREFIX}{agent}"), "{}")
    }

    /// Adds a call with this id and this text for arguments, which need not be valid.
    #[must_use]
    pub fn and_raw_call(
        mut self,
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        self.calls.push(ToolCall::new(id, name, arguments));
        self
    }

    /// Sets the tokens that the reply read and wrote.
    #[must_use]
    pub fn with_usage(mut self, input_tokens: u64, output_tokens: u64) -> Self {
        self.usage = Usage { input_tokens, output_tokens, ..self.usage };
        self
    }

    /// The reply in the fewest deltas.
    pub(crate) fn deltas(&self) -> impl Iterator<Item = Delta<'_>> {
        let calls = self.calls.iter().enumerate().flat_map(|(index, call)| {
            let ToolCall { id, name, arguments } = call;
            [Delta::Call { index, id, name }, Delta::Arguments { index, text: arguments }]
        });
        let reasoning = self.reasoning.as_deref().unwrap_or_default();
        let all = [Delta::Reasoning(reasoning), Delta::Text(&self.text)].into_iter().chain(calls);
        all.filter(|delta| !delta.is_empty())
    }
}

/// A call just as the model made it. The conversation copes with anything in these fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// May be empty or repeated.
    pub id: String,
    /// May name nothing that exists.
    pub name: String,
    /// May be empty or malformed JSON.
    pub arguments: String,
}

impl ToolCall {
    /// A call with this id and this text for arguments, which need not be valid.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }
}
