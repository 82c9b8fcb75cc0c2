//! What each request does to a conversation.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use restate_sdk::discovery;
use serde::de::DeserializeOwned;
use swarm_core::{Conversation, Declaration, Flow, Runnable, Swarm, Turn};

use crate::answer::{Answer, PART_MIB, encode, nothing};
use crate::request::{Append, Request, Run};
use crate::{Decision, Error, ErrorKind, Journal};

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type Opener<S> =
    dyn Fn(Journal) -> BoxFuture<'static, Result<Conversation<S>, BoxError>> + Send + Sync;
type Runner<S> =
    dyn Fn(&mut Conversation<S>, Run) -> BoxFuture<'_, Result<Turn, Error>> + Send + Sync;

/// The conversations of the swarm `S` as a keyed object. Bind it to an SDK `Endpoint`.
pub struct Conversations<S> {
    pub(crate) name: discovery::ServiceName,
    open: Box<Opener<S>>,
    flows: BTreeMap<String, Box<Runner<S>>>,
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
        let runner: Box<Runner<S>> = Box::new(move |chat, Run { flow: name, input, task }| {
            let flow = serde_json::from_value(input).map(&flow).map_err(|cause| {
                Error::new(ErrorKind::Input, format!("the input does not fit `{name}`: {cause}"))
            });
            Box::pin(async move { Ok(Turn::clone(&*chat.run(flow?, task).await?)) })
        });
        self.flows.insert(name.into(), runner);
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

    pub(crate) async fn perform(self: Arc<Self>, journal: Journal, request: Request) -> Answer {
        let mut chat = self.open(journal).await?;
        let turn = match request {
            Request::Send(message) => chat.send(message).await?,
            Request::Proceed => chat.proceed().await?,
            Request::Decide(decisions) => {
                for decision in decisions {
                    match decision {
                        Decision::Approve { id } => chat.approve(&id)?,
                        Decision::Reject { id, reason } => chat.reject(&id, reason)?,
                    }
                }
                chat.proceed().await?
            }
            Request::Run(run) => self.runner(&run.flow)?(&mut chat, run).await?,
            Request::Append(Append { person, message }) => {
                match person {
                    Some(_) if !message.is_text_alone() => {
                        return Err(Error::new(ErrorKind::Input, "a person's reply is text alone"));
                    }
                    Some(person) => chat.append_reply(person, message.text).await?,
                    None => chat.append_message(message).await?,
                }
                return nothing();
            }
        };
        encode("the turn is saved, but its report", &turn, PART_MIB)
    }

    fn runner(&self, flow: &str) -> Result<&Runner<S>, Error> {
        self.flows.get(flow).map(Box::as_ref).ok_or_else(|| {
            let served: Vec<_> = self.flows.keys().collect();
            Error::new(ErrorKind::Input, format!("no flow `{flow}` is served, only {served:?}"))
        })
    }
}

impl<S> std::fmt::Debug for Conversations<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Conversations").field("name", &self.name.as_str()).finish_non_exhaustive()
    }
}
