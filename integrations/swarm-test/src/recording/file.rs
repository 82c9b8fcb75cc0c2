//! The format of a recording.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use swarm_core::Usage;
use swarm_core::models::{ModelError, ModelErrorKind, Reply};

use super::request::{RecordedMessage, RecordedRequest, Tool};

pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct File<E> {
    pub version: u64,
    pub model: String,
    pub exchanges: Vec<E>,
}

/// A request and what came of it. It holds only what its request adds to an earlier one, so that
/// the file reads like the conversation and grows no faster.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Exchange {
    number: usize,
    /// The run of an evaluation that made the request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run: Option<String>,
    agent: String,
    /// The number of the exchange whose messages come first, and whose instructions and tools
    /// apply where this has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    continues: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instructions: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tools: Option<Arc<[Tool]>>,
    messages: Vec<Arc<RecordedMessage>>,
    pub reply: Answer,
}

impl Exchange {
    /// Also makes `asked` share the messages that an earlier request had.
    pub fn new(earlier: &[RecordedRequest], asked: &mut RecordedRequest, reply: Answer) -> Self {
        let found = earlier.iter().rposition(|base| asked.messages.starts_with(&base.messages));
        let (base, continues) = found.map(|at| (&earlier[at], at + 1)).unzip();
        let shared = base.map_or(&[][..], |base| &base.messages);
        asked.messages[..shared.len()].clone_from_slice(shared);
        Self {
            number: earlier.len() + 1,
            run: asked.run.clone(),
            agent: asked.agent.clone(),
            continues,
            instructions: Some(asked.instructions.clone())
                .filter(|own| base.is_none_or(|base| base.instructions != *own)),
            tools: Some(asked.tools.clone())
                .filter(|own| base.is_none_or(|base| base.tools != *own)),
            messages: asked.messages[shared.len()..].to_vec(),
            reply,
        }
    }

    /// The whole request, or what is wrong with this exchange.
    pub fn request(&self, earlier: &[RecordedRequest]) -> Result<RecordedRequest, String> {
        if self.number != earlier.len() + 1 {
            return Err(format!("it is numbered {}", self.number));
        }
        let base = self.continues.map(|number| {
            let base = earlier.get(number.wrapping_sub(1));
            base.ok_or_else(|| format!("it continues {number}, which is no earlier exchange"))
        });
        let base = base.transpose()?;
        let inherited = base.iter().flat_map(|base| &base.messages);
        Ok(RecordedRequest {
            run: self.run.clone(),
            agent: self.agent.clone(),
            instructions: (self.instructions.as_ref().or(base.map(|base| &base.instructions)))
                .ok_or("it has no instructions")?
                .clone(),
            tools: (self.tools.as_ref().or(base.map(|base| &base.tools)))
                .ok_or("it has no list of tools")?
                .clone(),
            messages: inherited.chain(&self.messages).cloned().collect(),
        })
    }
}

/// A reply without the provider's reasoning and signatures, or else an error.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Answer {
    #[serde(skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    #[serde(skip_serializing_if = "is_default")]
    usage: Usage,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    id: String,
    name: String,
    arguments: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Failure {
    kind: ModelErrorKind,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
}

fn is_default(usage: &Usage) -> bool {
    *usage == Usage::default()
}

impl Answer {
    pub fn new(outcome: &Result<Reply, ModelError>) -> Self {
        match outcome.clone() {
            Ok(Reply { text, calls, usage, .. }) => {
                let calls = calls.into_iter();
                let calls =
                    calls.map(|it| Call { id: it.id, name: it.name, arguments: it.arguments });
                Self { text, calls: calls.collect(), error: None, usage }
            }
            Err(error) => {
                let (kind, message) = (error.kind(), without_addresses(error.message()));
                let failure = Failure { kind, message, status: error.status() };
                Self { error: Some(failure), usage: error.usage(), ..Self::default() }
            }
        }
    }

    pub fn into_outcome(self) -> Result<Reply, ModelError> {
        if let Some(Failure { kind, message, status }) = self.error {
            let error = ModelError::new(kind, message).with_usage(self.usage);
            return Err(status.into_iter().fold(error, ModelError::with_status));
        }
        let mut reply = Reply::text(self.text);
        reply.usage = self.usage;
        let add = |reply: Reply, it: Call| reply.and_raw_call(it.id, it.name, it.arguments);
        Ok(self.calls.into_iter().fold(reply, add))
    }
}

/// An error can name the server, or where it redirects to.
fn without_addresses(message: &str) -> String {
    let words =
        message.split(' ').map(|word| if word.contains("://") { "[address]" } else { word });
    words.collect::<Vec<_>>().join(" ")
}
