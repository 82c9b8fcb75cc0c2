//! Turns the engine's effects into futures, with the hooks around them.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, CatchUnwind};
use tracing::Span;

use super::control::Control;
use super::events::Sink;
use super::meter::Meter;
use super::session::Setup;
use super::swarm::Shared;
use crate::engine::{Action, CallIds, Effect, EffectId, EffectResult, ErrorKind, Event, EventKind};
use crate::history::{CallKind, History, Transfer};
use crate::hooks::{Point, Refusal, Site};
use crate::tools::{Scope, SharedContext, panic_text};

pub(super) struct Executor<'a> {
    pub setup: &'a Setup,
    pub shared: &'a Shared,
    pub meter: Option<&'a Meter>,
    pub events: Option<&'a Sink>,
    pub control: Option<&'a Arc<Control>>,
    /// Those of the conversation, so that a hook can be shown the ids that a reply's calls keep.
    pub call_ids: CallIds,
    /// The calls that the hooks are still looking at, whose tools have therefore not started.
    pub in_review: Mutex<Vec<EffectId>>,
}

impl<'a> Executor<'a> {
    pub fn new(setup: &'a Setup, call_ids: CallIds) -> Self {
        let (shared, meter, in_review) = (&*setup.shared, setup.meter.as_ref(), Mutex::default());
        Self { setup, shared, meter, events: None, control: None, call_ids, in_review }
    }

    /// `span` is that of the agent or step.
    pub fn execute(&self, effect: Effect, span: Span) -> BoxFuture<'_, (EffectId, EffectResult)> {
        // Each kind of effect has a future of its own, which is as small as that kind allows.
        let Effect { id, path, step: step_id, context, history, action } = effect;
        match action {
            Action::Prompt(prompt) => Box::pin(async move {
                let message_id = Some(id.0);
                let site =
                    Site { path: &path, step_id, message_id, ..self.site(&context, &history) };
                let completion = self.complete(&site, &prompt, &span).await;
                self.control.inspect(|control| control.forget_reply(id.0));
                (id, EffectResult::Completion(completion))
            }),
            Action::Execute(call) => Box::pin(async move {
                let (message_id, call_id) = (Some(call.message_id), Some(&*call.call_id));
                let site = Site {
                    path: &path,
                    step_id,
                    message_id,
                    call_id,
                    ..self.site(&context, &history)
                };
                let outcome = match self.events {
                    None => self.run_tool(id, &site, &call, &span).await,
                    Some(_) => Box::pin(self.run_tool_with_progress(id, &site, &call, &span)).await,
                };
                (id, EffectResult::Tool(outcome))
            }),
            Action::Review(transfer) => Box::pin(async move {
                let site = Site { path: &path, ..self.site(&context, &history) };
                (id, self.review_transfer(&site, transfer).await)
            }),
        }
    }

    async fn review_transfer(&self, site: &Site<'_>, mut transfer: Transfer) -> EffectResult {
        EffectResult::Review(match self.run_hooks(Point::Transfer(&mut transfer), site).await {
            Ok(()) => Ok(transfer.note),
            Err(refusal) => Err(self.reason_for_model(site, refusal)),
        })
    }

    pub fn has_hooks(&self) -> bool {
        !self.shared.settings.hooks.is_empty()
    }

    /// Shows a point to each hook in turn. Boxed, so that a swarm without hooks has small futures.
    pub fn run_hooks<'c>(
        &'c self,
        mut point: Point<'c, '_>,
        site: &'c Site<'c>,
    ) -> BoxFuture<'c, Result<(), ErrorKind>> {
        Box::pin(async move {
            let Some(meter) = self.meter else { return Ok(()) };
            for hook in &self.shared.settings.hooks {
                let answer = catching(async {
                    if hook.sees_replies() || !matches!(point, Point::Reply(_)) {
                        hook.on(point.reborrow(), *site, meter).await?;
                    }
                    Ok(())
                });
                let answer = answer.await.map_err(|panic| panicked("a hook".into(), panic))?;
                answer.map_err(|Refusal(reason)| ErrorKind::Refused(reason))?;
            }
            Ok(())
        })
    }

    /// A hook that panics has refused, for a reason that only the application gets.
    pub fn reason_for_model(&self, site: &Site<'_>, error: ErrorKind) -> String {
        if let ErrorKind::Refused(reason) = error {
            return reason;
        }
        // Outside any span, since a panic can quote what traces must not hold.
        tracing::error!(parent: None, error = %error, "a hook failed");
        if let ErrorKind::Panic { source_code, message } = error {
            self.report(site, EventKind::Panic { source_code, message });
        }
        "a check failed".into()
    }

    /// The site of the swarm itself, where no one agent is at work.
    pub fn site<'s>(&'s self, context: &'s SharedContext, history: &'s History) -> Site<'s> {
        Site {
            path: &self.shared.path,
            scope: Scope::new(&self.setup.environment, context, history),
            conversation_id: self.setup.conversation_id.as_deref(),
            step_id: None,
            message_id: None,
            call_id: None,
            refused: None,
        }
    }

    /// Tells a streaming caller of something that the engine does not see.
    pub fn report(&self, site: &Site<'_>, kind: EventKind) {
        self.report_on_call(site, None, kind);
    }

    pub fn report_on_call(&self, site: &Site<'_>, call_kind: Option<CallKind>, kind: EventKind) {
        if let Some(events) = self.events {
            self.control.inspect(|control| control.note_event(site, &kind));
            let &Site { path, step_id, message_id, .. } = site;
            events.push(Event { step_id, message_id, call_kind, ..Event::new(path.clone(), kind) });
        }
    }
}

/// Runs the application's code, and gives its panic as an error.
pub(super) fn catching<F: Future>(code: F) -> CatchUnwind<AssertUnwindSafe<F>> {
    AssertUnwindSafe(code).catch_unwind()
}

pub(super) fn panicked(source_code: String, panic: Box<dyn Any + Send>) -> ErrorKind {
    ErrorKind::Panic { source_code, message: panic_text(&*panic) }
}
