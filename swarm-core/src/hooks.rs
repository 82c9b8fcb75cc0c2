//! Code that runs around every turn, model request, tool call and transfer.

mod redact;

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

pub use self::redact::redact;
use crate::driver::{Meter, Period};
use crate::engine::{Error, StepPath, Turn};
use crate::history::{Costs, History, MessageId, Rewind, StepId, Transfer, Usage, UserMessage};
use crate::models::{Model, ModelError, Reply, Request};
use crate::tools::{Arguments, Context, Scope, ToolError, panic_text};

/// Observes, changes or refuses what a swarm with the context `C` is about to do.
///
/// Hooks run in the order that they were added, and the first refusal stops the rest.
pub trait Hook<C>: Send + Sync + 'static {
    /// Called at every [`Point`].
    fn on(
        &self,
        point: Point<'_, '_>,
        at: At<'_, C>,
    ) -> impl Future<Output = Result<(), Refusal>> + Send;

    /// Whether it is called at [`Point::Reply`]. While any hook is, a reply's text is streamed
    /// only once the hooks have passed it. Return `false` to keep text flowing as it is written.
    /// A hook made by [`watch`] sees replies and holds nothing back.
    fn sees_replies(&self) -> bool {
        true
    }

    /// Told of each model request that has failed after its retries and fallbacks, even if the
    /// swarm carries on, as after a `try`. That includes the requests of [`At::ask`].
    fn on_model_error(&self, _error: &ModelError) {}

    /// Only [`watch`] says so, since only its type rules out a change or a refusal.
    #[doc(hidden)]
    fn only_watches(&self) -> bool {
        false
    }
}

/// What a hook is shown. Whatever is `&mut` can be changed.
#[derive(Debug)]
#[non_exhaustive]
pub enum Point<'p, 'r> {
    /// The user's message, one that steers a turn, or a flow's task, before it is stored.
    /// A refusal is an error, and nothing is stored. A notice and a person's appended reply are
    /// not shown here.
    Message(&'p mut UserMessage),
    /// The typed inputs of a flow that is run directly, after its task and before either is
    /// stored. A refusal is an error, and nothing is stored.
    Inputs(&'p mut [Value]),
    /// A model request, before it is sent. A change is not stored. A refusal fails the turn.
    Request(&'p mut Request<'r>),
    /// A reply, before it is streamed, stored or acted on. A refusal fails the turn.
    ///
    /// If a hook changes its text or its calls, the model's reasoning and the provider's own copy
    /// of the reply are dropped, since they could repeat what was removed.
    ///
    /// While a guardrail sees replies, a tool's progress report is shown here too, as a reply of
    /// text with a [`call_id`](At::call_id). A refusal drops that report.
    Reply(&'p mut Reply),
    /// A tool call, after any approval and before it runs. A refusal is its result. A nested chat
    /// is shown through the requests and calls inside it.
    ///
    /// Changed arguments are not put to approval again. An `external` call is shown before it is
    /// listed as pending.
    Call {
        /// The tool's name.
        tool: &'p str,
        /// Its decoded arguments.
        arguments: &'p mut Map<String, Value>,
    },
    /// What a tool returned, with the context as it left it. The answer to an external call and the
    /// error of a `check` are results too. A refusal replaces the result.
    ///
    /// The error of a `check` is shown here too. Its [`status`](ToolError::status) is `Refused`.
    Result {
        /// The tool's name.
        tool: &'p str,
        /// Its value or error.
        result: &'p mut Result<Value, ToolError>,
    },
    /// A transfer that the graph permits, or a `hand_to`. Only its note can be changed, which drops
    /// the reasoning of the reply that wrote it. A refusal acts like a false `requires` on the
    /// receiver.
    Transfer(&'p mut Transfer),
    /// A turn that has finished or paused, and is saved. A refusal is returned as its error.
    ///
    /// Each saved turn is shown once. If its future is dropped, the hooks run in the background. If
    /// its last commit fails, they run after the next one that succeeds.
    Turn(&'p Turn),
    /// A `rewind` or a `regenerate` has taken these messages back, and is saved. A refusal is
    /// returned as its error, and undoes nothing.
    Rewind(&'p Rewind),
}

impl<'r> Point<'_, 'r> {
    pub(crate) fn reborrow(&mut self) -> Point<'_, 'r> {
        match self {
            Self::Message(message) => Point::Message(message),
            Self::Inputs(inputs) => Point::Inputs(inputs),
            Self::Request(request) => Point::Request(request),
            Self::Reply(reply) => Point::Reply(reply),
            Self::Call { tool, arguments } => Point::Call { tool, arguments },
            Self::Result { tool, result } => Point::Result { tool, result },
            Self::Transfer(transfer) => Point::Transfer(transfer),
            Self::Turn(turn) => Point::Turn(turn),
            Self::Rewind(rewind) => Point::Rewind(rewind),
        }
    }
}

/// Where in a conversation a hook is called.
#[non_exhaustive]
pub struct At<'a, C> {
    /// The agent or step at work. For a message or a turn, the swarm's name.
    pub path: &'a StepPath,
    /// The context.
    pub context: &'a C,
    /// The history.
    pub history: &'a History,
    /// The id of a stored conversation.
    pub conversation_id: Option<&'a str>,
    /// The run of the step at `path`. `None` outside flows.
    pub step_id: Option<StepId>,
    /// The id that the reply has, or will have, in the history: for a request, a reply, a call
    /// and a result.
    pub message_id: Option<MessageId>,
    /// The id of the call, for a call and a result.
    pub call_id: Option<&'a str>,
    pub(crate) refused: Option<&'a Arguments>,
    pub(crate) scope: Scope<'a>,
    meter: &'a Meter,
}

impl<'a, C> At<'a, C> {
    /// The swarm's or the conversation's dependency of this type, if there is one.
    pub fn dependency<T: 'static>(&self) -> Option<&'a T> {
        self.scope.find_dependency()
    }

    /// The requests and tokens of the conversation so far.
    pub fn usage(&self) -> Usage {
        self.meter.usage(Period::Conversation)
    }

    /// The requests and tokens of this turn so far.
    pub fn turn_usage(&self) -> Usage {
        self.meter.usage(Period::Turn)
    }

    /// What the conversation has cost so far.
    pub fn costs(&self) -> Costs {
        self.meter.costs(Period::Conversation)
    }

    /// What this turn has cost so far.
    pub fn turn_costs(&self) -> Costs {
        self.meter.costs(Period::Turn)
    }

    /// Asks a model, and counts the request in the conversation's usage and costs under the name in
    /// [`Request::agent`]. It counts even if it fails, or the hook goes on to refuse.
    ///
    /// Under a cap on cost it fails for a model without a price, and in a conversation that had
    /// reached its cap before this run began.
    pub async fn ask(&self, model: &Model, request: &Request<'_>) -> Result<Reply, Error> {
        self.meter.ask(model, request).await
    }
}

crate::impl_debug!(At<'a, C> { path, conversation_id, step_id, message_id, call_id });

/// A hook's "no", with the reason. A model reads it where it stands in for a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub(crate) String);

impl Refusal {
    /// A refusal for this reason.
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

/// A hook made from a closure that need not wait for anything. Since it may refuse a reply, text is
/// streamed only once it has passed that reply whole. To observe without that, use [`watch`].
pub fn from_fn<C: Sync>(
    hook: impl Fn(Point<'_, '_>, At<'_, C>) -> Result<(), Refusal> + Send + Sync + 'static,
) -> impl Hook<C> {
    struct FromFn<F>(F);

    impl<C: Sync, F> Hook<C> for FromFn<F>
    where
        F: Fn(Point<'_, '_>, At<'_, C>) -> Result<(), Refusal> + Send + Sync + 'static,
    {
        fn on(
            &self,
            point: Point<'_, '_>,
            at: At<'_, C>,
        ) -> impl Future<Output = Result<(), Refusal>> + Send {
            std::future::ready((self.0)(point, at))
        }
    }

    FromFn(hook)
}

/// A hook that can neither change nor refuse anything, so text is still streamed as it is written.
/// If it panics, the panic is logged and the turn goes on.
pub fn watch<C: Sync>(
    watcher: impl Fn(&Point<'_, '_>, At<'_, C>) + Send + Sync + 'static,
) -> impl Hook<C> {
    struct Watch<F>(F);

    impl<C: Sync, F: Fn(&Point<'_, '_>, At<'_, C>) + Send + Sync + 'static> Hook<C> for Watch<F> {
        async fn on(&self, point: Point<'_, '_>, at: At<'_, C>) -> Result<(), Refusal> {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (self.0)(&point, at))) {
                // Outside any span, since a panic can quote what traces must not hold.
                tracing::error!(parent: None, panic = panic_text(&*panic), "a watcher panicked");
            }
            Ok(())
        }

        fn only_watches(&self) -> bool {
            true
        }
    }

    Watch(watcher)
}

/// An [`At`] whose context has no type yet.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub path: &'a StepPath,
    pub scope: Scope<'a>,
    pub conversation_id: Option<&'a str>,
    pub step_id: Option<StepId>,
    pub message_id: Option<MessageId>,
    pub call_id: Option<&'a str>,
    /// The arguments of a call that its `check` has refused, which no other point has shown.
    pub refused: Option<&'a Arguments>,
}

pub(crate) trait BoxedHook: Send + Sync {
    fn on<'a>(
        &'a self,
        point: Point<'a, '_>,
        site: Site<'a>,
        meter: &'a Meter,
    ) -> BoxFuture<'a, Result<(), Refusal>>;
    fn on_model_error(&self, error: &ModelError);
    fn sees_replies(&self) -> bool;
    /// Whether no text may be streamed before it has passed the reply.
    fn holds_replies(&self) -> bool;
}

pub(crate) struct Typed<H, C>(pub H, pub PhantomData<fn(C)>);

impl<H: Hook<C>, C: Context> BoxedHook for Typed<H, C> {
    fn on<'a>(
        &'a self,
        point: Point<'a, '_>,
        site: Site<'a>,
        meter: &'a Meter,
    ) -> BoxFuture<'a, Result<(), Refusal>> {
        let Site { path, scope, conversation_id, step_id, message_id, call_id, refused } = site;
        let (context, history) = (scope.context(), scope.history);
        let at = At {
            path,
            context,
            history,
            conversation_id,
            step_id,
            message_id,
            call_id,
            refused,
            scope,
            meter,
        };
        Box::pin(self.0.on(point, at))
    }

    fn on_model_error(&self, error: &ModelError) {
        // The request's own error must reach the turn, whatever the hook does.
        _ = catch_unwind(AssertUnwindSafe(|| self.0.on_model_error(error)));
    }

    fn sees_replies(&self) -> bool {
        self.0.sees_replies()
    }

    fn holds_replies(&self) -> bool {
        self.0.sees_replies() && !self.0.only_watches()
    }
}
