//! Short ways to script a model and to read what happened.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
pub use swarm_core::history::{CallStatus, Cause, Role};
pub use swarm_core::models::{
    ModelError, ModelErrorKind, RecordedRequest, Reply, Request, ScriptedModel,
};
pub use swarm_core::prelude::*;
use swarm_core::{Declaration, Event, Events, Provider, State};
pub use swarm_core::{Error, ErrorKind, Limit};

/// Declares agents that differ only in their names and tools.
macro_rules! agents {
    ($($name:ident $([$($tool:ident),*])?),* $(,)?) => {$(
        /// A colleague.
        #[agent(tools = [$($($tool),*)?])]
        fn $name() -> &'static str {
            concat!("You are ", stringify!($name), ".")
        }
    )*};
}

macro_rules! assert_kind {
    ($error:expr, $($pattern:tt)*) => {
        match $error.kind() {
            $($pattern)* => {}
            other => panic!("expected {}, got {other:?}", stringify!($($pattern)*)),
        }
    };
}

macro_rules! assert_has {
    ($text:expr, $($part:expr),+) => {{
        let text = $text.to_string();
        $(assert!(text.contains($part), "{:?} is not in {text:?}", $part);)+
    }};
}

macro_rules! assert_lacks {
    ($text:expr, $($part:expr),+) => {{
        let text = $text.to_string();
        $(assert!(!text.contains($part), "{:?} is in {text:?}", $part);)+
    }};
}

pub(crate) use {agents, assert_has, assert_kind, assert_lacks};

pub fn script(replies: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    ScriptedModel::new(replies)
}

pub fn say(text: &str) -> Reply {
    Reply::text(text)
}

pub fn to(agent: &str) -> Reply {
    Reply::handoff(agent)
}

pub fn call(name: &str, arguments: Value) -> Reply {
    Reply::call(name, arguments)
}

/// One reply of calls written as `name` or `name {json}`.
pub fn calls<'a>(list: impl IntoIterator<Item = &'a str>) -> Reply {
    list.into_iter().fold(Reply::default(), |reply, call| {
        let (name, arguments) = call.split_once(' ').unwrap_or((call, "{}"));
        reply.and_raw_call("", name, arguments)
    })
}

pub fn outage() -> ModelError {
    ModelError::new(ModelErrorKind::Server, "the server is down")
}

/// Who was asked, in order.
pub fn speakers(model: &ScriptedModel) -> String {
    model.requests().iter().map(|request| &*request.agent).collect::<Vec<_>>().join(" ")
}

/// Each request as `agent: tool >handoff`.
pub fn offers(model: &ScriptedModel) -> Vec<String> {
    let describe = |request: &RecordedRequest| {
        let line = format!("{}: {}", request.agent, request.tool_names().join(" "));
        line.replace("transfer_to_", ">").trim_end().to_owned()
    };
    model.requests().iter().map(describe).collect()
}

/// All the text and results in a request's messages.
pub fn shown(request: &RecordedRequest) -> String {
    let parts = request.messages.iter().flat_map(|message| {
        std::iter::once(&*message.text).chain(message.calls.iter().map(|call| &*call.result))
    });
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn statuses<S: Declaration>(chat: &Conversation<S>) -> Vec<CallStatus> {
    chat.history().calls().map(|call| call.status).collect()
}

pub fn results<S: Declaration>(chat: &Conversation<S>) -> Vec<&str> {
    chat.history().calls().map(|call| &*call.result).collect()
}

/// Each transfer as `from>to cause`.
pub fn transfers<S: Declaration>(chat: &Conversation<S>) -> Vec<String> {
    let log = chat.history().transfers().iter();
    log.map(|transfer| format!("{}>{} {}", transfer.from, transfer.to, transfer.cause)).collect()
}

pub fn saved<S: Declaration>(chat: &Conversation<S>) -> String {
    serde_json::to_string(chat.state()).unwrap()
}

/// The state as another process would read it.
pub fn reloaded<S: Declaration>(chat: &Conversation<S>) -> State {
    serde_json::from_str(&saved(chat)).unwrap()
}

/// The events of a turn, and its error if it failed.
pub async fn drain(mut stream: Events<'_>) -> (Vec<Event>, Option<Error>) {
    let mut events = Vec::new();
    while let Some(event) = stream.next().await {
        match event {
            Ok(event) => events.push(event),
            Err(error) => return (events, Some(error)),
        }
    }
    (events, None)
}

/// The text that one agent streamed.
pub fn streamed(events: &[Event], agent: &str) -> String {
    let own = events.iter().filter(|event| event.agent() == agent);
    own.filter_map(
        |event| if let EventKind::Text(text) = &event.kind { Some(&**text) } else { None },
    )
    .collect()
}

pub async fn sleep(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

/// Drops a turn that is still running after this long.
pub async fn cancel_after(millis: u64, turn: impl Future) {
    let finished = tokio::time::timeout(Duration::from_millis(millis), turn).await;
    assert!(finished.is_err(), "the turn finished before it could be cancelled");
}

/// A dependency in which tools leave a trace of having run.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, entry: impl Into<String>) {
        self.0.lock().unwrap().push(entry.into());
    }

    pub fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

type Respond = dyn Fn(&RecordedRequest) -> (u64, Result<Reply, ModelError>) + Send + Sync;

/// A model for requests that overlap: a function gives each one's delay in milliseconds, and reply.
#[derive(Clone)]
pub struct Paced {
    respond: Arc<Respond>,
    requests: Arc<Mutex<Vec<RecordedRequest>>>,
}

impl Paced {
    pub fn new(
        respond: impl Fn(&RecordedRequest) -> (u64, Result<Reply, ModelError>) + Send + Sync + 'static,
    ) -> Self {
        Self { respond: Arc::new(respond), requests: Arc::default() }
    }

    pub fn model(&self) -> Model {
        Model::new(self.clone())
    }

    pub fn requests(&self) -> Vec<RecordedRequest> {
        self.requests.lock().unwrap().clone()
    }

    pub fn requests_of(&self, agent: &str) -> Vec<RecordedRequest> {
        self.requests().into_iter().filter(|request| request.agent == agent).collect()
    }
}

impl Provider for Paced {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let request = RecordedRequest::from(request);
        let (delay, reply) = (self.respond)(&request);
        self.requests.lock().unwrap().push(request);
        sleep(delay).await;
        reply
    }
}
