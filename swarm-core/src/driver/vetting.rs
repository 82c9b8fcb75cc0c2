//! What stands between a call and its tool, or its listing: hooks, its `check` and its `approval`.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use super::executor::{Executor, catching};
use crate::engine::{EffectId, ErrorKind, EventKind, Execution, Purpose, ToolOutcome, Vetting};
use crate::hooks::{Point, Site};
use crate::lock;
use crate::tools::json::into_text;
use crate::tools::{Arguments, Awaited, ToolError, panic_text};

impl Executor<'_> {
    /// `None` if the tool is to start now. The hooks may have changed `arguments`.
    pub(super) async fn vet(
        &self,
        id: EffectId,
        site: &Site<'_>,
        call: &Execution,
        arguments: &mut Arc<Arguments>,
    ) -> Option<ToolOutcome> {
        if matches!(call.purpose, Purpose::Answer(_)) {
            return None;
        }
        lock(&self.in_review).push(id);
        let outcome = self.judge_call(site, call, arguments).await;
        lock(&self.in_review).retain(|other| *other != id);
        outcome
    }

    pub(super) async fn judge_call(
        &self,
        site: &Site<'_>,
        call: &Execution,
        arguments: &mut Arc<Arguments>,
    ) -> Option<ToolOutcome> {
        let ((tool, code), settings) = (self.shared.program.tool(call.tool), &self.shared.settings);
        // An external call starts when it is first listed, so that is when the hooks see it.
        let starts = match call.purpose {
            Purpose::Vet { is_listed } => tool.external && !is_listed,
            _ => true,
        };
        if starts && self.has_hooks() {
            let point =
                Point::Call { tool: &tool.name, arguments: &mut Arc::make_mut(arguments).0 };
            if let Err(refusal) = self.run_hooks(point, site).await {
                return Some(ToolOutcome::Refused(self.reason_for_model(site, refusal)));
            }
        }
        let limit = code.timeout.unwrap_or(settings.tool_timeout);
        let name = |option| format!("the `{option}` of `{}`", tool.name);
        let mut declined = None;
        if let Some(check) = &code.check {
            let checked =
                self.judge(check, site, arguments, limit).await.unwrap_or_else(|message| {
                    let error =
                        ToolError::internal(format!("{} panicked: {message}", name("check")));
                    self.report(site, EventKind::Panic { source_code: name("check"), message });
                    Err(error)
                });
            declined = checked.err().map(|error| settings.shown_errors.apply(error));
            if let Some(error) = declined.as_ref().and_then(ToolError::hidden) {
                // Outside any span, since an error can quote what traces must not hold.
                tracing::error!(parent: None, tool = &*tool.name, error, "a check failed");
            }
            if let Some(error) = declined.take() {
                declined = Some(self.review_refusal(site, &tool.name, arguments, error).await);
            }
        }
        let Purpose::Vet { is_listed } = call.purpose else {
            return declined.map(ToolOutcome::Declined);
        };
        let waits = match (declined, &code.awaited_approval) {
            (Some(error), _) => return Some(ToolOutcome::Vetted(Vetting::Declined(error))),
            (None, Some(approval)) if !is_listed => {
                self.judge(approval, site, arguments, limit).await
            }
            (None, _) => Ok(Ok(false)),
        };
        let failed = |error: ErrorKind| Vetting::Failed(error.into());
        Some(ToolOutcome::Vetted(match waits {
            Ok(Ok(waits)) => Vetting::Passed { arguments: Arc::clone(arguments), waits },
            Ok(Err(cause)) => failed(ErrorKind::Approval {
                tool: tool.name.to_string(),
                cause: cause.into_cause(),
            }),
            Err(message) => failed(ErrorKind::Panic { source_code: name("approval"), message }),
        }))
    }

    /// The outer error is the message of a panic.
    async fn judge<T>(
        &self,
        code: &Awaited<T>,
        site: &Site<'_>,
        arguments: &Arguments,
        limit: Duration,
    ) -> Result<Result<T, ToolError>, String> {
        let judging = pin!(catching(async { code(site.scope, arguments).await }));
        match self.attended_timeout(limit, judging).await {
            Some(judged) => judged.map_err(|panic| panic_text(&*panic)),
            None => Ok(Err(ToolError::internal(format!("it was not judged within {limit:?}")))),
        }
    }

    /// A check's error is the call's result, so the hooks can redact it. The call stays refused.
    async fn review_refusal(
        &self,
        site: &Site<'_>,
        tool: &str,
        arguments: &Arguments,
        error: ToolError,
    ) -> ToolError {
        let site = &Site { refused: Some(arguments), ..*site };
        let mut result = Err(error.refused());
        match self.run_hooks(Point::Result { tool, result: &mut result }, site).await {
            Ok(()) => result.map_or_else(|error| error, |value| ToolError::new(into_text(value))),
            Err(refusal) => ToolError::new(self.reason_for_model(site, refusal)),
        }
    }
}
