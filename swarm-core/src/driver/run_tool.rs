//! One call of a tool: its timeout, its panics and its copy of the context.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::time::timeout;
use tracing::{Instrument, Span};

use super::performer::{Moment, Performer};
use super::spans;
use crate::engine::{Event, EventKind, Ran, Run, panic_text};
use crate::hooks::Point;
use crate::tools::{Body, Invocation, Scope, SharedContext, ToolError, ToolOutput, ToolResult};

impl Performer<'_> {
    pub async fn run_tool(&self, moment: &Moment, mut run: Run) -> Box<Ran> {
        let (tool, settings) = (self.shared.program.tool(run.tool).0, &self.shared.settings);
        let hooked = !settings.hooks.is_empty();
        if hooked {
            let call = Point::Call {
                tool: &tool.name,
                arguments: &mut Arc::make_mut(&mut run.arguments).0,
            };
            if let Err(refusal) = self.consult(call, self.site_of(moment)).await {
                return Box::new(Ran::Refused(self.reason_for_model(moment, refusal)));
            }
        }
        let span = spans::tool(&moment.span, tool, &run, settings.trace_content);
        let ran = match self.invoke(moment, run, &span).instrument(span.clone()).await {
            Ok((mut result, draft)) => {
                if hooked {
                    result = self.review(moment, &tool.name, result, &draft).await;
                }
                Ran::Returned(result, tool.writes.then_some(draft))
            }
            Err(ran) => ran,
        };
        if let Ran::Panicked(message) = &ran {
            let (source_code, message) = (format!("the tool `{}`", tool.name), message.clone());
            self.publish(Event::new(
                moment.path.clone(),
                EventKind::Panic { source_code, message },
            ));
        }
        spans::record_run(&span, &tool.name, &ran, settings.trace_content);
        Box::new(ran)
    }

    /// Gives what the tool returned and the context as it left it, or else why it did not return.
    async fn invoke(
        &self,
        moment: &Moment,
        run: Run,
        span: &Span,
    ) -> Result<(ToolResult, SharedContext), Ran> {
        let code = self.shared.program.tool(run.tool).1;
        let limit = code.timeout.unwrap_or(self.shared.settings.tool_timeout);
        let mut draft = moment.context.clone();
        match &code.body {
            Body::Async(body) => {
                let scope = Scope { key: run.key.as_ref(), ..self.site_of(moment).scope };
                let call = async {
                    body(Invocation { scope, arguments: &run.arguments, draft: &mut draft }).await
                };
                match timeout(limit, AssertUnwindSafe(call).catch_unwind()).await {
                    Ok(Ok(result)) => Ok((result, draft)),
                    Ok(Err(panic)) => Err(Ran::Panicked(panic_text(&*panic))),
                    Err(_) => Err(Ran::TimedOut { still_running: false }),
                }
            }
            &Body::Blocking(body) => {
                let (environment, history, span) =
                    (Arc::clone(self.environment), moment.history.clone(), span.clone());
                let context = moment.context.clone();
                let thread = tokio::task::spawn_blocking(move || {
                    let scope = Scope {
                        environment: &environment,
                        context: &context,
                        history: &history,
                        key: run.key.as_ref(),
                    };
                    (
                        span.in_scope(|| {
                            body(Invocation { scope, arguments: &run.arguments, draft: &mut draft })
                        }),
                        draft,
                    )
                });
                match timeout(limit, thread).await {
                    Ok(Ok(returned)) => Ok(returned),
                    Ok(Err(error)) => Err(Ran::Panicked(
                        error
                            .try_into_panic()
                            .map_or_else(|e| e.to_string(), |panic| panic_text(&*panic)),
                    )),
                    Err(_) => Err(Ran::TimedOut { still_running: true }),
                }
            }
        }
    }

    /// Shows a result to the hooks. A jump survives unless they turn the result into an error.
    async fn review(
        &self,
        moment: &Moment,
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
            return Err(ToolError::new(format!(
                "the tool ran, but its result is withheld: {reason}"
            )));
        }
        result.map(|value| ToolOutput { value, jump })
    }
}
