//! What must hold once a run is over.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use swarm_core::{Declaration, Graph, HasAgent};

use super::call::show;
use super::matching::contains;
use super::text::folded;
use super::{Call, Order, Trial};
use crate::support::panic_message;

/// An agent of the swarm `S`, for [`Case::path`](super::Case::path).
pub struct Agent<S>(Name, PhantomData<fn(S)>);

#[derive(Clone, Debug)]
pub(super) enum Name {
    Index(usize),
    Text(String),
}

impl<S> Agent<S> {
    /// This `#[agent]` function. One in a subswarm is `Agent::of::<(Billing, refunds)>()`.
    pub fn of<A>() -> Self
    where
        S: HasAgent<A>,
    {
        Self(Name::Index(S::INDEX), PhantomData)
    }

    /// An agent that has no type, in a swarm that was built at run time.
    pub fn named(name: impl Into<String>) -> Self {
        Self(Name::Text(name.into()), PhantomData)
    }

    pub(super) fn into_name(self) -> Name {
        self.0
    }
}

impl<S> fmt::Debug for Agent<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Agent").field(&self.0).finish()
    }
}

impl Name {
    fn resolve<'a>(&'a self, graph: &'a Graph) -> &'a str {
        match self {
            Self::Index(index) => &graph.members[*index].agent.key.name,
            Self::Text(name) => name,
        }
    }
}

/// What a check of your own returns: a `bool`, a `Result` whose error says what is wrong, or
/// nothing if it uses `assert!`.
pub trait CheckResult {
    /// `Ok` if the check passed, and otherwise what is wrong, which may be empty.
    fn into_result(self) -> Result<(), String>;
}

impl CheckResult for bool {
    fn into_result(self) -> Result<(), String> {
        if self { Ok(()) } else { Err(String::new()) }
    }
}

impl CheckResult for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl<E: fmt::Display> CheckResult for Result<(), E> {
    fn into_result(self) -> Result<(), String> {
        self.map_err(|error| error.to_string())
    }
}

pub(super) type Code<S> = Rc<dyn Fn(&Trial<S>) -> LocalBoxFuture<'_, Result<(), String>>>;

/// A check that is data, and so can come from a file.
#[derive(Clone, Debug)]
pub(super) enum Expectation {
    Calls(Order, Vec<Call>),
    NeverCalls(Call),
    Path(Order, Vec<Name>),
    Says(Vec<String>),
    NeverSays(String),
    Context(Value),
}

impl Expectation {
    pub fn validate(&self, graph: &Graph) -> Result<(), String> {
        let is_blank = |text: &String| folded(text).trim().is_empty();
        match self {
            Self::Calls(order, calls) if calls.is_empty() && *order != Order::Exact => {
                Err(format!("expects no calls {}, which always holds", order.words()))
            }
            Self::Calls(_, calls) => calls.iter().try_for_each(|call| call.validate(graph)),
            Self::NeverCalls(call) => call.validate(graph),
            Self::Path(_, agents) if agents.is_empty() => Err("expects an empty path".into()),
            Self::Path(_, agents) => {
                let mut names = agents.iter().map(|agent| agent.resolve(graph));
                names.find(|name| graph.agent_named(name).is_none()).map_or(Ok(()), |name| {
                    Err(format!("names the agent `{name}`, which `{}` does not have", graph.name))
                })
            }
            Self::Says(texts) if texts.is_empty() || texts.iter().any(is_blank) => {
                Err("looks for an empty text".into())
            }
            Self::NeverSays(text) if is_blank(text) => Err("forbids an empty text".into()),
            Self::Says(_) | Self::NeverSays(_) | Self::Context(_) => Ok(()),
        }
    }

    /// What is wrong, if anything.
    pub fn failure<S: Declaration>(&self, trial: &Trial<S>) -> Option<String> {
        let is_said = |text: &String| {
            let text = folded(text);
            trial.said().iter().any(|said| folded(said).contains(&text))
        };
        match self {
            Self::Calls(order, calls) => {
                let calls = Vec::from_iter(calls.iter().map(|it| it.decoded(trial.conversation())));
                (!order.holds(&calls, trial.calls(), Call::is_met_by)).then(|| {
                    let (wanted, made) = (list(&calls), list(trial.calls().iter().map(show)));
                    format!("expected the calls {wanted} {}\nbut got {made}", order.words())
                })
            }
            Self::NeverCalls(banned) => {
                let banned = banned.decoded(trial.conversation());
                let found = trial.calls().iter().find(|call| banned.is_tried_by(call))?;
                Some(format!("made the forbidden call {}", show(found)))
            }
            Self::Path(order, agents) => {
                let graph = trial.conversation().graph();
                let wanted: Vec<_> = agents.iter().map(|agent| agent.resolve(graph)).collect();
                (!order.holds(&wanted, trial.path(), |wanted, found| wanted == found)).then(|| {
                    let (wanted, taken) = (list(wanted), list(trial.path()));
                    format!("expected the path {wanted} {}\nbut got {taken}", order.words())
                })
            }
            Self::Says(texts) => (!texts.iter().any(is_said)).then(|| {
                let texts = Vec::from_iter(texts.iter().map(|text| format!("{text:?}")));
                format!("never said {}\nits last answer: {:?}", texts.join(" or "), trial.answer())
            }),
            Self::NeverSays(text) => is_said(text).then(|| format!("said {text:?}")),
            Self::Context(wanted) => match trial.conversation().state().context_json() {
                Ok(context) if contains(&context, wanted) => None,
                Ok(context) => Some(format!("expected the context {wanted}\nbut got {context}")),
                Err(error) => Some(format!("its context is not JSON: {error}")),
            },
        }
    }
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", "))
}

/// Runs code of the test's own, and gives the message of its panic.
pub(super) async fn catching<T>(code: impl Future<Output = T>) -> Result<T, String> {
    let message =
        |panic: Box<dyn Any + Send>| panic_message(&*panic).unwrap_or("it panicked".into());
    AssertUnwindSafe(code).catch_unwind().await.map_err(message)
}
