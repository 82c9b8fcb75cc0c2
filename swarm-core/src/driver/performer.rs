//! Turns the engine's effects into futures, with the hooks around them.

use std::any::Any;
use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, CatchUnwind};
use tracing::Span;

use super::events::Queue;
use super::swarm::Shared;
use crate::engine::{
    Action, Data, Effect, ErrorKind, Event, EventKind, Input, StepPath, Ticket, panic_text,
};
use crate::history::{History, Transfer};
use crate::hooks::{Point, Refusal, Site};
use crate::tools::{Environment, Scope, SharedContext};

pub(super) struct Performer<'a> {
    pub shared: &'a Shared,
    pub environment: &'a Arc<Environment>,
    pub events: Option<&'a Queue>,
    pub conversation_id: Option<&'a str>,
}

/// What user code may read while one effect is performed.
pub(super) struct Moment<'a> {
    pub path: Cow<'a, StepPath>,
    pub context: SharedContext,
    pub history: History,
    /// The span of the agent or step.
    pub span: Span,
}

impl<'a> Performer<'a> {
    /// A conversation's own environment stands in for the swarm's.
    pub fn new(
        shared: &'a Shared,
        own: Option<&'a Arc<Environment>>,
        events: Option<&'a Queue>,
        conversation_id: Option<&'a str>,
    ) -> Self {
        Self { shared, environment: own.unwrap_or(&shared.environment), events, conversation_id }
    }

    pub fn perform(
        &'a self,
        ticket: Ticket,
        effect: Effect<'a>,
        span: Span,
    ) -> BoxFuture<'a, (Ticket, Input)> {
        let Effect { path, context, history, action } = effect;
        let moment = Moment { path, context, history, span };
        match action {
            Action::Ask(ask) => {
                Box::pin(async move { (ticket, Input::Asked(self.ask(&moment, &ask).await)) })
            }
            Action::Run(mut run) => {
                Box::pin(
                    async move { (ticket, Input::Ran(self.run_tool(&moment, &mut run).await)) },
                )
            }
            Action::Vet(transfer) => {
                Box::pin(async move { (ticket, self.vet(&moment, transfer).await) })
            }
        }
    }

    async fn vet(&self, moment: &Moment<'_>, mut transfer: Transfer) -> Input {
        Input::Vetted(
            match self.consult(Point::Transfer(&mut transfer), self.site_of(moment)).await {
                Ok(()) => Ok(transfer.note),
                Err(refusal) => Err(self.reason_for_model(moment, refusal)),
            },
        )
    }

    pub fn has_hooks(&self) -> bool {
        !self.shared.settings.hooks.is_empty()
    }

    /// Shows a point to each hook in turn. Boxed, so that a swarm without hooks has small futures.
    pub fn consult<'c>(
        &'c self,
        mut point: Point<'c, '_>,
        site: Site<'c>,
    ) -> BoxFuture<'c, Result<(), ErrorKind>> {
        Box::pin(async move {
            for hook in &self.shared.settings.hooks {
                let verdict = catching(async {
                    if hook.sees_replies() || !matches!(point, Point::Reply(_)) {
                        hook.on(point.reborrow(), site).await?;
                    }
                    Ok(())
                });
                let verdict = verdict.await.map_err(|panic| panicked("a hook".into(), panic))?;
                verdict.map_err(|Refusal(reason)| ErrorKind::Refused(reason))?;
            }
            Ok(())
        })
    }

    /// A hook that panics has refused, for a reason that only the application gets.
    pub fn reason_for_model(&self, moment: &Moment<'_>, error: ErrorKind) -> String {
        if let ErrorKind::Refused(reason) = error {
            return reason;
        }
        // Outside any span, since a panic can quote what traces must not hold.
        tracing::error!(parent: None, error = %error, "a hook failed");
        if let ErrorKind::Panic { source_code, message } = error {
            self.report(moment, EventKind::Panic { source_code, message });
        }
        "a check failed".into()
    }

    pub fn site<'s>(&'s self, data: &'s Data) -> Site<'s> {
        self.site_at(&self.shared.path, &data.context, &data.history)
    }

    pub fn site_of<'s>(&'s self, moment: &'s Moment<'_>) -> Site<'s> {
        self.site_at(&moment.path, &moment.context, &moment.history)
    }

    pub fn site_at<'s>(
        &'s self,
        path: &'s StepPath,
        context: &'s SharedContext,
        history: &'s History,
    ) -> Site<'s> {
        let scope = Scope { environment: self.environment, context, history, key: None };
        Site { path, scope, conversation_id: self.conversation_id }
    }

    /// Tells a streaming caller of something that the engine does not see.
    pub fn report(&self, moment: &Moment<'_>, kind: EventKind) {
        if let Some(events) = self.events {
            events.push(Event::new(StepPath::clone(&moment.path), kind));
        }
    }
}

/// Runs the application's code, and gives its panic as an error.
pub(super) fn catching<F: Future>(code: F) -> CatchUnwind<AssertUnwindSafe<F>> {
    AssertUnwindSafe(code).catch_unwind()
}

#[cold]
pub(super) fn panicked(source_code: String, panic: Box<dyn Any + Send>) -> ErrorKind {
    ErrorKind::Panic { source_code, message: panic_text(&*panic) }
}
