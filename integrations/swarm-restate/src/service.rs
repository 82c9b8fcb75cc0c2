//! A swarm as a Restate service.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use restate_sdk::discovery;
use restate_sdk::endpoint::ContextInternal;
use restate_sdk::serde::Json;
use restate_sdk::service::macro_support::{ServiceBoxFuture, service_definition};
use restate_sdk::service::{IntoServiceDefinition, Service, ServiceDefinition};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use swarm_core::{Conversation, Declaration, Flow, Runnable, Swarm, Turn};

use crate::attempt::{Answer, PART_MIB};
use crate::error::check_size;
use crate::invocation::invoke;
use crate::object::Object;
use crate::request::{Append, Request, Run};
use crate::{Decision, Error, ErrorKind, Journal};

const STATE_MIB: usize = 30;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type Opener<S> =
    dyn Fn(Journal) -> BoxFuture<'static, Result<Conversation<S>, BoxError>> + Send + Sync;
type Runner<S> =
    dyn Fn(&mut Conversation<S>, Run) -> BoxFuture<'_, Result<Turn, Error>> + Send + Sync;

/// The conversations of the swarm `S` as a keyed object. Bind it to an SDK `Endpoint`.
pub struct Conversations<S> {
    name: discovery::ServiceName,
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

    async fn perform(self: Arc<Self>, journal: Journal, request: Request) -> Answer {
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
                    Some(_) if !message.images.is_empty() => {
                        return Err(Error::new(ErrorKind::Input, "a person's reply is text alone"));
                    }
                    Some(person) => chat.append_reply(person, message.text).await?,
                    None => chat.append_message(message).await?,
                }
                return answer("nothing", &(), PART_MIB);
            }
        };
        answer("the turn is saved, but its report", &turn, PART_MIB)
    }

    fn runner(&self, flow: &str) -> Result<&Runner<S>, Error> {
        self.flows.get(flow).map(Box::as_ref).ok_or_else(|| {
            let served: Vec<_> = self.flows.keys().collect();
            Error::new(ErrorKind::Input, format!("no flow `{flow}` is served, only {served:?}"))
        })
    }

    async fn answer(self: Arc<Self>, context: &ContextInternal) -> Answer {
        let (body, invocation) = context.input::<Vec<u8>>().await;
        match context.handler_name() {
            "read" => {
                let stored = Object::load(context).await?.stored;
                let state = stored.map(|stored| stored.state()).transpose()?;
                answer("this conversation", &state, STATE_MIB)
            }
            "delete" => {
                context.clear_all();
                answer("nothing", &(), PART_MIB)
            }
            handler => {
                let perform = |journal, request| -> BoxFuture<'static, Answer> {
                    Box::pin(Arc::clone(&self).perform(journal, request))
                };
                invoke(context, &invocation.key, Request::parse(handler, &body)?, &perform).await
            }
        }
    }
}

fn answer(what: &str, value: &impl Serialize, most_mib: usize) -> Answer {
    let json = serde_json::value::to_raw_value(value)
        .map_err(|cause| Error::new(ErrorKind::Turn, format!("{what} is not JSON: {cause}")))?;
    check_size(what, json.get().len(), most_mib)?;
    Ok(json)
}

struct Dispatcher<S>(Arc<Conversations<S>>);

impl<S: Declaration> Service for Dispatcher<S> {
    type Future = ServiceBoxFuture;

    fn handle(&self, context: ContextInternal) -> Self::Future {
        let conversations = Arc::clone(&self.0);
        Box::pin(async move {
            let answer = conversations.answer(&context).await;
            context.handle_handler_result(answer.map(Json).map_err(|e| e.into_terminal().into()));
            context.end();
            Ok(())
        })
    }
}

impl<S: Declaration> IntoServiceDefinition for Conversations<S> {
    fn into_service_definition(self) -> ServiceDefinition {
        let handlers = Request::HANDLERS.into_iter().chain(["read", "delete"]).map(|name| {
            json!({
                "name": name,
                "ty": if name == "read" { "SHARED" } else { "EXCLUSIVE" },
                "input": { "contentType": "application/json", "required": false },
                "output": { "contentType": "application/json" },
            })
        });
        let manifest = json!({
            "name": self.name,
            "ty": "VIRTUAL_OBJECT",
            "handlers": handlers.collect::<Vec<_>>(),
            // Each journal holds a copy of the conversation, which must not outlast a `delete`.
            "journalRetention": 0,
        });
        let manifest = serde_json::from_value(manifest).expect("the manifest fits the pinned SDK");
        service_definition(Dispatcher(Arc::new(self)), manifest)
    }
}

impl<S> std::fmt::Debug for Conversations<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Conversations").field("name", &self.name.as_str()).finish_non_exhaustive()
    }
}
