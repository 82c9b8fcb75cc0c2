//! A running tool's reports into events.

use std::sync::Arc;

use futures_util::future::join;
use tracing::Span;

use super::executor::Executor;
use crate::engine::{EffectId, ErrorKind, EventKind, Execution, ToolOutcome};
use crate::history::CallKind;
use crate::hooks::{Point, Site};
use crate::models::Reply;
use crate::tools::{Inbox, Scope, ToolProgress};

impl Executor<'_> {
    /// Runs a tool in a streamed turn. All of its reports come before its result.
    pub async fn run_tool_with_progress(
        &self,
        id: EffectId,
        site: &Site<'_>,
        call: &Execution,
        span: &Span,
    ) -> Box<ToolOutcome> {
        let inbox = Arc::<Inbox>::default();
        let running = async {
            let scope = Scope { progress: &ToolProgress::to(&inbox), ..site.scope };
            let outcome = self.run_tool(id, &Site { scope, ..*site }, call, span).await;
            inbox.close();
            outcome
        };
        let relaying = async {
            while let Some(text) = inbox.next().await {
                if let Some(text) = self.review_progress(site, text).await {
                    let event = EventKind::Progress { id: call.call_id.clone(), text };
                    self.report_on_call(site, Some(CallKind::Tool), event);
                }
            }
        };
        join(running, relaying).await.0
    }

    /// The user reads a report as they read a reply, so the same guardrails apply. A refusal drops
    /// the report and leaves the tool running.
    async fn review_progress(&self, site: &Site<'_>, text: String) -> Option<String> {
        let mut reply = Reply::text(text);
        if self.holds_replies() {
            match self.run_hooks(Point::Reply(&mut reply), site).await {
                Ok(()) => {}
                Err(ErrorKind::Refused(_)) => return None,
                Err(panic) => {
                    self.reason_for_model(site, panic);
                    return None;
                }
            }
        }
        Some(reply.text)
    }
}
