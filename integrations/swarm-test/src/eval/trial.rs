//! A finished run, as its checks see it.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::Value;
use swarm_core::graph::HANDOFF_PREFIX;
use swarm_core::history::{Call, CallKind, CallStatus};
use swarm_core::{Conversation, Declaration, ErrorKind, Message, State, StepRecord, Turn};

/// One run of a case, as its checks see it.
pub struct Trial<S> {
    pub(super) chat: Conversation<S>,
    pub(super) data: Value,
    pub(super) last_turn: Option<Turn>,
    pub(super) errors: Vec<swarm_core::Error>,
    pub(super) calls: Vec<Call>,
    pub(super) path: Vec<String>,
    pub(super) said: Vec<String>,
}

impl<S: Declaration> Trial<S> {
    pub(super) fn new(chat: Conversation<S>, data: Value) -> Self {
        let (last_turn, errors, calls, path, said) = Default::default();
        Self { chat, data, last_turn, errors, calls, path, said }
    }

    pub(super) fn collect_calls(&mut self) {
        let is_tool = |name: &str| self.chat.graph().tools().any(|tool| tool.name == name);
        self.calls = tool_calls(self.chat.state());
        // The history records a handoff that the agent does not have as the call of a tool.
        self.calls.retain(|call| !call.name.starts_with(HANDOFF_PREFIX) || is_tool(&call.name));
        for call in &mut self.calls {
            let sent = serde_json::from_str(&call.arguments).unwrap_or_default();
            call.arguments = Value::from(self.chat.decode(&call.name, sent)).to_string();
        }
    }

    /// The context at the end.
    pub fn context(&self) -> &S::Context {
        self.chat.context()
    }

    /// This run's dependency of the type `T`, such as its database.
    ///
    /// # Panics
    ///
    /// If the swarm has none of this type, which fails the check.
    #[track_caller]
    pub fn dependency<T: 'static>(&self) -> &T {
        let name = std::any::type_name::<T>();
        self.chat.dependency().unwrap_or_else(|| panic!("the swarm has no dependency `{name}`"))
    }

    /// The case's [data](super::Case::with_data).
    pub fn data(&self) -> &Value {
        &self.data
    }

    /// Every call of a tool, in chats and in flows, oldest first and however it ended. Its
    /// arguments are as the tool took them, such as `60` where the model wrote `"60"`.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The agents in the order that they took part: the first, each one that got the conversation,
    /// and each one that began a step of a flow. An agent that goes on is listed once.
    pub fn path(&self) -> &[String] {
        &self.path
    }

    /// All that the swarm told the user, oldest first.
    pub fn said(&self) -> &[String] {
        &self.said
    }

    /// The answer of the last turn.
    pub fn answer(&self) -> &str {
        self.last_turn.as_ref().map_or("", Turn::text)
    }

    /// That answer as a `T`: an agent's `output`, or a flow's result.
    pub fn output<T: DeserializeOwned>(&self) -> Result<T, swarm_core::Error> {
        self.last_turn.as_ref().ok_or(ErrorKind::Unfinished)?.output()
    }

    /// The last turn, unless it failed.
    pub fn last_turn(&self) -> Option<&Turn> {
        self.last_turn.as_ref()
    }

    /// The errors that the case [allowed](super::Case::allow_error).
    pub fn errors(&self) -> &[swarm_core::Error] {
        &self.errors
    }

    /// The whole conversation, with its history, costs and pending calls.
    pub fn conversation(&self) -> &Conversation<S> {
        &self.chat
    }
}

crate::impl_debug!(Trial<S: Declaration> { path, calls, said });

/// Every message, oldest first, with those inside flows and those of unfinished work.
pub(super) fn transcript(state: &State) -> Vec<Message> {
    let steps = state.steps().iter().flat_map(|step| &step.messages);
    let mut all = Vec::from_iter(steps.chain(state.history().messages()).map(|it| (**it).clone()));
    let open_steps = state.open_steps();
    let open = open_steps.iter().flat_map(|step| &step.messages).map(|message| &**message);
    for mut message in open.chain(state.open_reply()).cloned() {
        // Until a call has a result, it has the default status, which is success.
        let unfinished = message.calls.iter_mut().filter(|call| call.finished.is_none());
        unfinished.for_each(|call| call.status = CallStatus::NotRun);
        all.push(message);
    }
    all.sort_by_key(|message| (message.time, message.id));
    all
}

/// The `user` steps that were answered. The history has none of those answers.
pub(super) fn user_steps(state: &State) -> impl Iterator<Item = &StepRecord> {
    state.steps().iter().map(|step| &**step).filter(|step| step.path.name() == "user")
}

/// Every call of a tool. A deferred one stands where it was made, with its outcome.
pub(super) fn tool_calls(state: &State) -> Vec<Call> {
    let (mut calls, mut places) = (Vec::new(), HashMap::new());
    for mut call in transcript(state).into_iter().flat_map(|message| message.calls) {
        if call.kind != CallKind::Tool {
            continue;
        }
        if call.status == CallStatus::Deferred {
            call.status = CallStatus::NotRun;
        }
        match *places.entry(call.id.clone()).or_insert(calls.len()) {
            place if place < calls.len() => calls[place] = call,
            _ => calls.push(call),
        }
    }
    calls
}
