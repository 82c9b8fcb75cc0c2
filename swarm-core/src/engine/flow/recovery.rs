//! `or` and `try`: going on after a step has failed.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::brief::Earlier;
use super::{StepError, StepResult, StepState};
use crate::engine::untrusted::WITHHELD;
use crate::engine::{Blocked, Engine, Error, ErrorKind, Limit, StepPath};
use crate::graph::{Branch, Callee, Step, Try};
use crate::history::{Call, CallStatus, Message};

/// Whether the failure is the step's own. A spent budget, for one, would fail any other step too.
fn is_recoverable(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Model(_)
            | ErrorKind::InvalidOutput { .. }
            | ErrorKind::Tool(_)
            | ErrorKind::Jumped(_)
            | ErrorKind::Step(_)
            | ErrorKind::RoundsExhausted { .. }
            | ErrorKind::Limit { limit: Limit::StepRequests(_) | Limit::EachItems(_), .. }
    )
}

impl Engine<'_> {
    /// Walks one step, or one item of an `each`, and applies its `or` and its `try`. A fallback
    /// takes the failed step's place in the state, so a resumed run carries on with the fallback.
    pub(super) fn walk_recovering(
        &mut self,
        earlier: Earlier<'_>,
        state: &mut StepState,
        mut walk: impl FnMut(&mut Self, &Step, &mut StepState) -> Result<StepResult, Blocked>,
    ) -> Result<StepResult, Blocked> {
        let steps = &earlier.flow.steps;
        loop {
            let (position, is_item) = (state.index(), state.item().is_some());
            let Some(step) = steps.get(position) else {
                let reason = format!("the step `{}` is unknown", state.path);
                return Ok(Err(Error::saved_state(reason)));
            };
            let is_list = step.each && !is_item;
            let tries = step.tries == if is_list { Try::List } else { Try::Run };
            let fallback =
                steps.get(position + 1).filter(|next| !is_list && next.branch == Branch::Fallback);
            let error = match walk(self, step, state)? {
                Ok(output) if tries => return Ok(Ok(variant("Ok", output))),
                Err(error) if (tries || fallback.is_some()) && is_recoverable(&error) => error,
                result => return Ok(result),
            };
            self.ensure_running()?;
            let outcome_unknown = self.may_have_acted(state);
            match fallback {
                Some(next) if !outcome_unknown => {
                    let name = self.program.graph.step_name(next.callee);
                    let path = state.path.with_step(position + 1, name);
                    *state = self.start_step(path, state.parent, self.new_work(next.callee));
                    self.show_user(earlier, next);
                }
                _ if tries => {
                    let mut error = StepError { outcome_unknown, ..error.as_step_error() };
                    if self.withholds_failure(&state.path, false) {
                        error.message = WITHHELD.into();
                    }
                    return Ok(Ok(variant("Err", json!(error))));
                }
                _ => return Ok(Err(error)),
            }
        }
    }

    /// Whether the failed step, or a step inside it, made a call that may have had its effect
    /// without giving a result.
    pub(in crate::engine) fn may_have_acted(&self, step: &StepState) -> bool {
        let records = self.state.steps.get(self.state.head.turn.start.steps..).unwrap_or_default();
        // A flow's record comes after those of its steps.
        let mut ids = HashSet::from([step.id]);
        records.iter().rev().any(|record| {
            let is_inside =
                record.id == step.id || record.parent.is_some_and(|it| ids.contains(&it));
            is_inside && {
                ids.insert(record.id);
                self.has_lost_result(&record.path, &record.messages, record.output.is_err())
            }
        })
    }

    fn has_lost_result(&self, path: &StepPath, messages: &[Arc<Message>], failed: bool) -> bool {
        use CallStatus::{Interrupted, TimedOut, TooLarge, Unreadable};
        let is_lost = |call: &&Call| match call.status {
            TimedOut | Interrupted | TooLarge | Unreadable => true,
            // A tool step fails after its tool has run if that jumps, or gives an unusable value.
            CallStatus::Ok => {
                failed && matches!(self.program.callee_at(path), Some(Callee::Tool(_)))
            }
            _ => call.result_lost,
        };
        messages.iter().flat_map(|message| &message.calls).filter(is_lost).any(|call| {
            let tool = self.program.tool_at(path, &call.name);
            tool.is_none_or(|tool| !self.program.tool(tool).0.read_only)
        })
    }
}

impl Error {
    fn as_step_error(&self) -> StepError {
        StepError::new(self.step().map_or("", StepPath::name), self.kind().for_model())
    }
}

/// A `Result` as serde writes it.
fn variant(name: &str, value: Value) -> Value {
    Map::from_iter([(name.to_owned(), value)]).into()
}
