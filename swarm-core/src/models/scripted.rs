//! A model that plays a script, for tests.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Model, ModelError, ModelErrorKind, Provider, Reply, Request, ToolSpec};
use crate::history::Message;

/// A model that gives set replies in order, and records what it was asked.
///
/// A request past the end of the script gets an error. That, or a reply left over, fails
/// [`finish`](Self::finish). If nobody calls `finish`, dropping the last handle makes the same
/// check, so a test cannot pass by forgetting it. That panic names the line that made the script.
///
/// ```
/// use swarm_core::json;
/// use swarm_core::models::{Reply, Request, ScriptedModel};
///
/// # async fn test() -> Result<(), Box<dyn std::error::Error>> {
/// let script = ScriptedModel::new([Reply::call("stock", json!({ "sku": "K2" }))]);
/// let reply = script.model().reply(&Request::new("desk", "Be brief.", Vec::new())).await?;
/// assert_eq!(reply.calls[0].name, "stock");
/// assert_eq!(script.requests()[0].agent, "desk");
/// script.finish();
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct ScriptedModel(Arc<Mutex<Script>>);

#[derive(Debug)]
struct Script {
    made_at: &'static Location<'static>,
    outcomes: VecDeque<Result<Reply, ModelError>>,
    requests: Vec<RecordedRequest>,
    first_extra: Option<String>,
    checked: bool,
}

/// A request that a [`ScriptedModel`] was given.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordedRequest {
    /// Who was to speak.
    pub agent: String,
    /// The system text.
    pub instructions: String,
    /// The conversation that the model was shown.
    pub messages: Vec<Arc<Message>>,
    /// What it could call.
    pub tools: Vec<Arc<ToolSpec>>,
}

impl RecordedRequest {
    /// The names of the tools and handoffs on offer, in order.
    pub fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.name()).collect()
    }
}

impl From<&Request<'_>> for RecordedRequest {
    fn from(request: &Request<'_>) -> Self {
        Self {
            agent: request.agent.to_owned(),
            instructions: request.instructions.to_string(),
            messages: request.messages.to_vec(),
            tools: request.tools.to_vec(),
        }
    }
}

impl Default for ScriptedModel {
    #[track_caller]
    fn default() -> Self {
        Self::new([])
    }
}

impl ScriptedModel {
    /// A script of these replies.
    #[track_caller]
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self(Arc::new(Mutex::new(Script {
            made_at: Location::caller(),
            outcomes: replies.into_iter().map(Ok).collect(),
            requests: Vec::new(),
            first_extra: None,
            checked: false,
        })))
    }

    /// Adds a reply to the end of the script.
    #[must_use]
    pub fn then(self, reply: Reply) -> Self {
        self.script().outcomes.push_back(Ok(reply));
        self
    }

    /// Adds a failed request to the end of the script.
    #[must_use]
    pub fn then_error(self, error: ModelError) -> Self {
        self.script().outcomes.push_back(Err(error));
        self
    }

    /// The model to give a swarm.
    pub fn model(&self) -> Model {
        Model::new(self.clone())
    }

    /// Every request so far, in order.
    pub fn requests(&self) -> Vec<RecordedRequest> {
        self.script().requests.clone()
    }

    /// Says whether the script was played exactly, and waives the check on drop.
    pub fn check(&self) -> Result<(), ModelError> {
        let mut script = self.script();
        script.checked = true;
        script.mismatch().map_or(Ok(()), |why| Err(ModelError::new(ModelErrorKind::Other, why)))
    }

    /// Asserts that the script was played exactly.
    ///
    /// # Panics
    ///
    /// If there was an extra request, or a reply is left over.
    #[track_caller]
    pub fn finish(&self) {
        if let Err(error) = self.check() {
            panic!("{error}");
        }
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        crate::lock(&self.0)
    }
}

impl Script {
    fn play(&mut self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.requests.push(request.into());
        self.outcomes.pop_front().unwrap_or_else(|| {
            let (number, agent) = (self.requests.len(), request.agent);
            let why = format!("the script has no reply for request {number}, made by `{agent}`");
            self.first_extra.get_or_insert_with(|| why.clone());
            Err(ModelError::new(ModelErrorKind::Other, why))
        })
    }

    fn mismatch(&self) -> Option<String> {
        self.first_extra.clone().or_else(|| {
            let next = match self.outcomes.front()? {
                Ok(Reply { calls, .. }) if !calls.is_empty() => format!("`{}`", calls[0].name),
                Ok(reply) => format!("{:?}", reply.text),
                Err(error) => format!("the error {:?}", error.message()),
            };
            let (played, left) = (self.requests.len(), self.outcomes.len());
            Some(format!("the script has {left} left over after {played} played; next is {next}"))
        })
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        if !self.checked
            && !std::thread::panicking()
            && let Some(why) = self.mismatch()
        {
            panic!("the `ScriptedModel` made at {} was dropped, and {why}", self.made_at);
        }
    }
}

impl Provider for ScriptedModel {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let reply = self.script().play(request)?;
        request.stream_words(&reply);
        Ok(reply)
    }

    fn provider_name(&self) -> &str {
        "scripted"
    }

    fn model_name(&self) -> &str {
        "scripted"
    }
}
