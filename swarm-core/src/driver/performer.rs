//! Turns the engine's effects into futures, with the hooks around them.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc::UnboundedSender;
use tracing::Span;

use super::swarm::Shared;
use crate::engine::{
    Action, Data, Effect, ErrorKind, Event, EventKind, Input, StepPath, Ticket, panic_text,
};
use crate::history::{History, Transfer};
use crate::hooks::{Point, Site};
use crate::tools::{Environment, Scope, SharedContext};

pub(super) struct Performer<'a> {
    pub shared: &'a Shared,
    pub environment: &'a Arc<Environment>,
    pub events: Option<&'a UnboundedSender<Event>>,
    pub conversation_id: Option<&'a str>,
}

/// What user code may read while one effect is performed.
pub(super) struct Moment {
    pub path: StepPath,
    pub context: SharedContext,
    pub history: History,
    /// The span of the agent or step.
    pub span: Span,
}

impl<'a> Performer<'a> {
    pub fn perform(
        &'a self,
        ticket: Ticket,
        effect: Effect,
        span: Span,
    ) -> BoxFuture<'a, (Ticket, Input)> {
        let Effect { path, context, history, action } = effect;
        let moment = Moment { path, context, history, span };
        match action {
            Action::Ask(ask) => {
                Box::pin(async move { (ticket, Input::Asked(self.ask(&moment, &ask).await)) })
            }
            Action::Run(run) => {
                Box::pin(async move { (ticket, Input::Ran(self.run_tool(&moment, run).await)) })
            }
            Action::Vet(transfer) => {
                Box::pin(async move { (ticket, self.vet(&moment, transfer).await) })
            }
        }
    }

    async fn vet(&self, moment: &Moment, mut transfer: Transfer) -> Input {
        let consulted = self.consult(Point::Transfer(&mut transfer), self.site_of(moment)).await;
        Input::Vetted(
            consulted.map(|()| transfer.note).map_err(|it| self.reason_for_model(moment, it)),
        )
    }

    /// Shows a point to each hook in turn.
    pub async fn consult(&self, mut point: Point<'_, '_>, site: Site<'_>) -> Result<(), ErrorKind> {
        let hooks = &self.shared.settings.hooks;
        if hooks.is_empty() {
            return Ok(());
        }
        let all = Box::pin(async move {
            for hook in hooks {
                if hook.sees_replies() || !matches!(point, Point::Reply(_)) {
                    hook.on(point.reborrow(), site).await?;
                }
            }
            Ok(())
        });
        let verdict = catching(all, || "a hook".into()).await?;
        verdict.map_err(|crate::hooks::Refusal(reason)| ErrorKind::Refused(reason))
    }

    /// A hook that panics has refused, for a reason that only the application gets.
    pub fn reason_for_model(&self, moment: &Moment, error: ErrorKind) -> String {
        if let ErrorKind::Refused(reason) = error {
            return reason;
        }
        // Outside any span, since a panic can quote what traces must not hold.
        tracing::error!(parent: None, error = %error, "a hook failed");
        if let ErrorKind::Panic { source_code, message } = error {
            self.publish(Event::new(
                moment.path.clone(),
                EventKind::Panic { source_code, message },
            ));
        }
        "a check failed".into()
    }

    pub fn site<'s>(&'s self, data: &'s Data) -> Site<'s> {
        self.site_at(&self.shared.path, &data.context, &data.history)
    }

    pub fn site_of<'s>(&'s self, moment: &'s Moment) -> Site<'s> {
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

    pub fn publish(&self, event: Event) {
        if let Some(events) = self.events {
            // The receiver goes only together with the turn that sends to it.
            _ = events.send(event);
        }
    }
}

/// Runs the application's code, turning a panic into an error that names `culprit`.
pub(super) fn catching<T>(
    code: impl Future<Output = T>,
    culprit: impl FnOnce() -> String,
) -> impl Future<Output = Result<T, ErrorKind>> {
    let describe =
        |panic: Box<_>| ErrorKind::Panic { source_code: culprit(), message: panic_text(&*panic) };
    AssertUnwindSafe(code).catch_unwind().map(|caught| caught.map_err(describe))
}
