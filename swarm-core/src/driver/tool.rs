//! One call of a tool: its timeout, its panics and its copy of the context.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;
use tracing::{Instrument, Span};

use super::background::{self, Task};
use super::executor::{Executor, catching};
use super::spans;
use crate::engine::{ContextUpdate, EffectId, EventKind, Execution, Purpose, ToolOutcome};
use crate::history::Change;
use crate::hooks::{Point, Site};
use crate::tools::{
    Arguments, BlockingBody, Body, Invocation, Scope, SharedContext, ToolError, ToolOutput,
    ToolResult, panic_text,
};

/// A tool's result with the context as it left it, or why there is none.
type Returned = Result<(ToolResult, SharedContext), ToolOutcome>;

impl Executor<'_> {
    pub async fn run_tool(
        &self,
        id: EffectId,
        site: &Site<'_>,
        call: &Execution,
        parent: &Span,
    ) -> Box<ToolOutcome> {
        let ((tool, code), settings) = (self.shared.program.tool(call.tool), &self.shared.settings);
        let mut arguments = Arc::clone(&call.arguments);
        if (self.has_hooks() || code.check.is_some() || !matches!(call.purpose, Purpose::Run))
            && let Some(outcome) = Box::pin(self.vet(id, site, call, &mut arguments)).await
        {
            return Box::new(outcome);
        }
        let span = spans::tool(self, parent, tool, &call.call_id, &arguments);
        let limit = code.timeout.unwrap_or(settings.tool_timeout);
        let scope = Scope { key: call.key.as_ref(), ..site.scope };
        let returned = match (&call.purpose, &code.body) {
            (Purpose::Answer(answer), _) => {
                let answer =
                    Result::clone(answer).map_err(|why| ToolError::new(why).after_effect());
                Ok((answer.map(|value| ToolOutput::new(value, None)), scope.context.clone()))
            }
            (_, Body::External(_)) => Err(ToolOutcome::NeverStarted),
            (_, Body::Async(body)) => {
                let mut draft = scope.context.clone();
                let invocation = Invocation { scope, arguments: &arguments, draft: &mut draft };
                let running = catching(async { body(invocation).await }).instrument(span.clone());
                let finished = self.attended_timeout(limit, std::pin::pin!(running)).await;
                match finished {
                    Some(Ok(result)) => Ok((result, draft)),
                    Some(Err(panic)) => Err(ToolOutcome::Panicked(panic_text(&*panic))),
                    None => Err(ToolOutcome::TimedOut { still_running: false }),
                }
            }
            (_, Body::Blocking(body)) => {
                Box::pin(self.run_blocking(scope, arguments, Arc::clone(body), limit, span.clone()))
                    .await
            }
        };
        let outcome = match returned {
            Ok((result, context)) => {
                let mut result = result.map_err(|error| settings.shown_errors.apply(error));
                if self.has_hooks() && matches!(call.purpose, Purpose::Run) {
                    let has_acted = result.as_ref().err().is_none_or(ToolError::may_have_acted);
                    result = Box::pin(self.review_result(site, &context, &tool.name, result)).await;
                    if has_acted {
                        result = result.map_err(ToolError::after_effect);
                    }
                }
                let update = tool.writes.then(|| self.context_update(scope.context, context));
                ToolOutcome::Returned(result, update)
            }
            Err(outcome) => outcome,
        };
        if let ToolOutcome::Panicked(message) = &outcome {
            let (source_code, message) = (format!("the tool `{}`", tool.name), message.clone());
            self.report(site, EventKind::Panic { source_code, message });
        }
        spans::record_outcome(&span, &tool.name, &outcome, settings.trace_content);
        Box::new(outcome)
    }

    /// The thread may outlive the turn, so it gets its own handle on all that the tool can reach.
    async fn run_blocking(
        &self,
        scope: Scope<'_>,
        arguments: Arc<Arguments>,
        body: Arc<BlockingBody>,
        limit: Duration,
        span: Span,
    ) -> Returned {
        let (environment, history) = (Arc::clone(&self.setup.environment), scope.history.clone());
        let (context, key) = (scope.context.clone(), scope.key.cloned());
        let progress = scope.progress.clone();
        let start = StartPermit::default();
        let permit = Arc::clone(&start.0);
        let running = async {
            // The thread of an attempt that was cut short may still be at work.
            let job = match &key {
                Some(key) => Some(background::start_after_others(Task::Tool(key.clone())).await),
                None => None,
            };
            let thread = tokio::task::spawn_blocking(move || {
                let _job = job;
                let (environment, key, mut draft) = (&*environment, key.as_ref(), context.clone());
                let scope = Scope {
                    key,
                    progress: &progress,
                    ..Scope::new(environment, &context, &history)
                };
                let invocation = Invocation { scope, arguments: &arguments, draft: &mut draft };
                take(&permit).then(|| span.in_scope(|| body(invocation))).map(|it| (it, draft))
            });
            thread.await
        };
        match timeout(limit, running).await {
            Ok(Ok(returned)) => returned.ok_or(ToolOutcome::NeverStarted),
            Ok(Err(error)) => Err(match error.try_into_panic() {
                Ok(panic) => ToolOutcome::Panicked(panic_text(&*panic)),
                Err(_) => ToolOutcome::NeverStarted,
            }),
            Err(_) if take(&start.0) => Err(ToolOutcome::NeverStarted),
            Err(_) => Err(ToolOutcome::TimedOut { still_running: true }),
        }
    }

    /// Shows a result to the hooks. A jump survives unless they turn the result into an error.
    pub async fn review_result(
        &self,
        site: &Site<'_>,
        context: &SharedContext,
        tool: &str,
        result: ToolResult,
    ) -> ToolResult {
        let site = &Site { scope: Scope { context, ..site.scope }, ..*site };
        let (mut result, rest) = match result {
            Ok(mut output) => (Ok(output.value.take()), output),
            Err(error) => (Err(error), ToolOutput::new(Value::Null, None)),
        };
        if let Err(refusal) =
            self.run_hooks(Point::Result { tool, result: &mut result }, site).await
        {
            let reason = self.reason_for_model(site, refusal);
            let why = format!("the tool ran, but its result is withheld: {reason}");
            return Err(ToolError::new(why));
        }
        result.map(|value| ToolOutput { value, ..rest })
    }

    fn context_update(&self, before: &SharedContext, context: SharedContext) -> ContextUpdate {
        let settings = &self.shared.settings;
        let (mut changes, mut labels) = (None, Vec::new());
        // A context that has no JSON fails when it is saved, with the cause.
        if (settings.record_changes || !settings.change_labels.is_empty())
            && let (Ok(before), Ok(after)) = (before.to_json(), context.to_json())
        {
            let all = Change::between(&before, &after);
            // A test that panics has not ruled the change out.
            let applies =
                |test| catch_unwind(AssertUnwindSafe(|| all.iter().any(test))).unwrap_or(true);
            let applying = settings.change_labels.iter().filter(|(_, test)| applies(*test));
            labels = applying.map(|(label, _)| label.clone()).collect();
            changes = settings.record_changes.then_some(all);
        }
        ContextUpdate { context, changes, labels }
    }
}

/// Whoever takes it first decides: the thread, that the tool starts, or the turn, that it never
/// will. A turn that is dropped takes it.
#[derive(Default)]
struct StartPermit(Arc<AtomicBool>);

fn take(permit: &AtomicBool) -> bool {
    !permit.swap(true, Ordering::AcqRel)
}

impl Drop for StartPermit {
    fn drop(&mut self) {
        take(&self.0);
    }
}
