//! What each request does to a conversation.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use restate_sdk::discovery;
use serde::de::DeserializeOwned;
use serde_json::Value;
use swarm_core::history::parse_transcript;
use swarm_core::{Conversation, Declaration, Flow, RunEvents, Runnable, Swarm, UserMessage};

use crate::answer::{Answer, PART_MIB, encode, nothing};
use crate::command::{Command, Import};
use crate::decision::Decided;
use crate::{Error, ErrorKind, Journal, fork};

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type Opener<S> =
    dyn Fn(Journal) -> BoxFuture<'static, Result<Conversation<S>, BoxError>> + Send + Sync;
type FlowCommand<S> =
    dyn Fn(Value, UserMessage) -> serde_json::Result<swarm_core::Command<S>> + Send + Sync;
type Watcher = dyn Fn(String, RunEvents) -> BoxFuture<'static, ()> + Send + Sync;

/// The conversations of the swarm `S` as a keyed object. Bind it to an SDK `Endpoint`.
pub struct Conversations<S> {
    pub(crate) name: discovery::ServiceName,
    open: Box<Opener<S>>,
    flows: BTreeMap<String, Box<FlowCommand<S>>>,
    watchers: Vec<Box<Watcher>>,
}

impl<S: Declaration> Conversations<S> {
    /// Serves `swarm` under a service name.
    ///
    /// `open` calls `swarm.open(&journal, journal.id(), ..)` with the context of a new
    /// conversation and with the conversation's own dependencies. It runs for every request, and
    /// again on a worker that takes one over.
    ///
    /// Fails if Restate would refuse the name.
    pub fn new<D: 'static, Opening>(
        name: &str,
        swarm: Swarm<S, D>,
        open: impl Fn(Swarm<S, D>, Journal) -> Opening + Send + Sync + 'static,
    ) -> Result<Self, Error>
    where
        Opening: Future<Output = Result<Conversation<S>, BoxError>> + Send + 'static,
    {
        let refused = |cause| format!("`{name}` cannot name a Restate service: {cause}");
        Ok(Self {
            name: name.parse().map_err(|cause| Error::new(ErrorKind::Input, refused(cause)))?,
            open: Box::new(move |journal| Box::pin(open(swarm.clone(), journal))),
            flows: BTreeMap::new(),
            watchers: Vec::new(),
        })
    }

    /// Lets callers run a flow directly, by this name. `flow` makes it from the caller's input:
    /// `|()| Desk::report`, or `|order: Order| Desk::ship.with(order)`.
    #[must_use]
    pub fn flow<Input, Inputs, Output>(
        mut self,
        name: impl Into<String>,
        flow: impl Fn(Input) -> Flow<S, Inputs, Output> + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned,
        Inputs: Runnable + 'static,
        Output: DeserializeOwned + 'static,
    {
        let command = move |input, task| {
            Ok(swarm_core::Command::run(flow(serde_json::from_value(input)?), task))
        };
        self.flows.insert(name.into(), Box::new(command));
        self
    }

    /// Gives the events of each turn to a task on the worker, with the conversation's id. Restate
    /// cannot stream them to the caller, so pass them on from here, say to a message broker.
    ///
    /// The turn does not wait for the task. A worker that takes a turn over starts another, which
    /// gets the events from there on.
    #[must_use]
    pub fn watch<Watching>(
        mut self,
        watch: impl Fn(String, RunEvents) -> Watching + Send + Sync + 'static,
    ) -> Self
    where
        Watching: Future<Output = ()> + Send + 'static,
    {
        self.watchers.push(Box::new(move |id, events| Box::pin(watch(id, events))));
        self
    }

    async fn open(&self, journal: Journal) -> Result<Conversation<S>, Error> {
        match (self.open)(journal.clone()).await {
            Ok(chat) if journal.was_loaded() => Ok(chat),
            Ok(_) => Err(Error::new(
                ErrorKind::Open,
                "nothing would be saved: open the conversation with `swarm.open(&journal, ..)`",
            )),
            Err(error) => Err(match error.downcast_ref::<swarm_core::Error>().map(|e| e.kind()) {
                Some(swarm_core::ErrorKind::SavedState(_)) => {
                    Error::new(ErrorKind::SavedState, error)
                }
                _ => Error::new(ErrorKind::Open, format!("cannot open the conversation: {error}")),
            }),
        }
    }

    pub(crate) async fn perform(self: Arc<Self>, journal: Journal, command: Command) -> Answer {
        let mut chat = self.open(journal.clone()).await?;
        let turn = match command {
            // The sender could not know of the approval: the message may have queued behind the
            // very turn that asked for it.
            Command::Send(message) => swarm_core::Command::send(message).or_queue(),
            Command::Notify(notice) => swarm_core::Command::notify(notice).or_queue(),
            Command::HandTo(agent) => swarm_core::Command::hand_to(agent),
            Command::Proceed => swarm_core::Command::proceed(),
            Command::Regenerate => swarm_core::Command::regenerate(),
            Command::Edit { old, new } => swarm_core::Command::edit(old, new),
            Command::Run { flow, input, task } => self.flow_command(&flow, input, task)?,
            Command::Decide(decisions) => {
                for (id, decision) in decisions.into_iter().map(Decided::split) {
                    chat.decide(&id, decision)?;
                }
                swarm_core::Command::proceed()
            }
            Command::Append { person: Some(_), message } if !message.is_text_alone() => {
                return Err(Error::new(ErrorKind::Input, "a person's reply is text alone"));
            }
            Command::Append { person: Some(person), message } => {
                return done(chat.append_reply(person, message.text).await);
            }
            Command::Append { person: None, message } => {
                return done(chat.append_message(message).await);
            }
            Command::Rewind { message } => return done(chat.rewind(message).await),
            Command::Compact { keep } => return done(chat.compact(keep).await),
            Command::Import(Import::Messages(messages)) => {
                return done(chat.import(messages).await);
            }
            Command::Import(Import::Transcript(json)) => {
                let messages = parse_transcript(&json.to_string());
                let messages = messages.map_err(|cause| Error::new(ErrorKind::Input, cause))?;
                return done(chat.import(messages).await);
            }
            Command::Preview { id } => {
                return encode("this preview", &chat.preview(&id)?, PART_MIB);
            }
            Command::ForkInto { id } => return fork::prepare(&chat, &id, journal.owner()).await,
            _ => return Err(Error::new(ErrorKind::Input, "this handler opens no conversation")),
        };
        let run = chat.start(turn);
        journal.follow(run.handle());
        for watch in &self.watchers {
            tokio::spawn(watch(journal.id().to_owned(), run.handle().events()));
        }
        encode("the turn is saved, but its report", &run.wait().await.1?, PART_MIB)
    }

    fn flow_command(
        &self,
        name: &str,
        input: Value,
        task: UserMessage,
    ) -> Result<swarm_core::Command<S>, Error> {
        let command = self.flows.get(name).ok_or_else(|| {
            let served: Vec<_> = self.flows.keys().collect();
            Error::new(ErrorKind::Input, format!("no flow `{name}` is served, only {served:?}"))
        })?;
        command(input, task).map_err(|cause| {
            Error::new(ErrorKind::Input, format!("the input does not fit `{name}`: {cause}"))
        })
    }
}

fn done(result: Result<(), swarm_core::Error>) -> Answer {
    result?;
    nothing()
}

impl<S> std::fmt::Debug for Conversations<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Conversations").field("name", &self.name.as_str()).finish_non_exhaustive()
    }
}
