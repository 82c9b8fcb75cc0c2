//! One call of a tool: its timeout, its panics and its copy of the context.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use tracing::{Instrument, Span};

use super::performer::{Moment, Performer, catching};
use super::spans;
use crate::engine::{EventKind, Ran, Run, panic_text};
use crate::hooks::Point;
use crate::tools::{Body, Invocation, Scope, SharedContext, ToolError, ToolOutput, ToolResult};

impl Performer<'_> {
    pub async fn run_tool(&self, moment: &Moment<'_>, run: &mut Run) -> Box<Ran> {
        let ((tool, code), settings) = (self.shared.program.tool(run.tool), &self.shared.settings);
        if self.has_hooks() {
            let arguments = &mut Arc::make_mut(&mut run.arguments).0;
            let call = Point::Call { tool: &tool.name, arguments };
            if let Err(refusal) = self.consult(call, self.site_of(moment)).await {
                return Box::new(Ran::Refused(self.reason_for_model(moment, refusal)));
            }
        }
        let span = spans::tool(self, &moment.span, tool, run);
        let limit = code.timeout.unwrap_or(settings.tool_timeout);
        let mut draft = moment.context.clone();
        let returned = match &code.body {
            Body::Async(body) => {
                let scope = Scope { key: run.key.as_ref(), ..self.site_of(moment).scope };
                let invocation = Invocation { scope, arguments: &run.arguments, draft: &mut draft };
                let call = catching(async { body(invocation).await }).instrument(span.clone());
                match timeout(limit, call).await {
                    Ok(returned) => returned.map_err(|panic| Ran::Panicked(panic_text(&*panic))),
                    Err(_) => Err(Ran::TimedOut { still_running: false }),
                }
            }
            Body::Blocking(body) => {
                Box::pin(self.run_blocking(moment, run, *body, &mut draft, limit, &span)).await
            }
        };
        let ran = match returned {
            Ok(result) => {
                let mut result = result.map_err(|error| settings.shown_errors.apply(error));
                if self.has_hooks() {
                    result = Box::pin(self.review(moment, &tool.name, result, &draft)).await;
                }
                Ran::Returned(result, tool.writes.then_some(draft))
            }
            Err(ran) => ran,
        };
        if let Ran::Panicked(message) = &ran {
            let (source_code, message) = (format!("the tool `{}`", tool.name), message.clone());
            self.report(moment, EventKind::Panic { source_code, message });
        }
        spans::record_run(&span, &tool.name, &ran, settings.trace_content);
        Box::new(ran)
    }

    /// The thread may outlive the turn, so it gets its own handle on all that the tool can reach.
    async fn run_blocking(
        &self,
        moment: &Moment<'_>,
        run: &Run,
        body: fn(Invocation<'_>) -> ToolResult,
        draft: &mut SharedContext,
        limit: Duration,
        span: &Span,
    ) -> Result<ToolResult, Ran> {
        let (environment, history) = (Arc::clone(self.environment), moment.history.clone());
        let (arguments, key) = (Arc::clone(&run.arguments), run.key.clone());
        let (context, span) = (moment.context.clone(), span.clone());
        let thread = tokio::task::spawn_blocking(move || {
            let (environment, key, mut draft) = (&*environment, key.as_ref(), context.clone());
            let scope = Scope { environment, context: &context, history: &history, key };
            let invocation = Invocation { scope, arguments: &arguments, draft: &mut draft };
            (span.in_scope(|| body(invocation)), draft)
        });
        match timeout(limit, thread).await {
            Ok(Ok((result, context))) => {
                *draft = context;
                Ok(result)
            }
            Ok(Err(error)) => Err(Ran::Panicked(match error.try_into_panic() {
                Ok(panic) => panic_text(&*panic),
                Err(cancelled) => cancelled.to_string(),
            })),
            Err(_) => Err(Ran::TimedOut { still_running: true }),
        }
    }

    /// Shows a result to the hooks. A jump survives unless they turn the result into an error.
    async fn review(
        &self,
        moment: &Moment<'_>,
        tool: &str,
        result: ToolResult,
        context: &SharedContext,
    ) -> ToolResult {
        let (mut result, jump) = match result {
            Ok(ToolOutput { value, jump }) => (Ok(value), jump),
            Err(error) => (Err(error), None),
        };
        let site = self.site_at(&moment.path, context, &moment.history);
        if let Err(refusal) = self.consult(Point::Result { tool, result: &mut result }, site).await
        {
            let reason = self.reason_for_model(moment, refusal);
            let why = format!("the tool ran, but its result is withheld: {reason}");
            return Err(ToolError::new(why));
        }
        result.map(|value| ToolOutput { value, jump })
    }
}
