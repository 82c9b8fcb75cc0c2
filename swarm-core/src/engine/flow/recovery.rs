//! `or` and `try`: going on after a step has failed.

use serde_json::{Map, Value, json};

use super::{StepError, StepRecord, StepResult, StepState};
use crate::engine::untrusted::WITHHELD;
use crate::engine::{Blocked, Engine, Error, ErrorKind, Limit, StepPath};
use crate::graph::{Branch, Callee, Step, Try};
use crate::history::{Call, CallStatus};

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
        steps: &[Step],
        state: &mut StepState,
        mut walk: impl FnMut(&mut Self, &Step, &mut StepState) -> Result<StepResult, Blocked>,
    ) -> Result<StepResult, Blocked> {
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
                    let name = self.program.graph.step_name(next.callee).to_owned().into();
                    let path =
                        state.path.with_last(|it| (it.index, it.name) = (Some(position + 1), name));
                    *state = self.start_step(path, state.parent, self.new_work(next.callee));
                }
                _ if tries => {
                    let message = match self.withholds_failure(&state.path, false) {
                        true => WITHHELD.into(),
                        false => error.kind().for_model(),
                    };
                    let step = error.step().map_or("", StepPath::name).into();
                    let error = StepError { step, message, outcome_unknown };
                    return Ok(Ok(variant("Err", json!(error))));
                }
                _ => return Ok(Err(error)),
            }
        }
    }

    /// Whether the failed step, or a step inside it, made a call that may have had its effect
    /// without giving a result.
    pub(in crate::engine) fn may_have_acted(&self, step: &StepState) -> bool {
        self.state.records_within(step.id).any(|record| self.has_lost_result(record))
    }

    fn has_lost_result(&self, StepRecord { path, messages, output, .. }: &StepRecord) -> bool {
        use CallStatus::{Interrupted, TimedOut, TooLarge, Unreadable};
        let is_lost = |call: &&Call| match call.status {
            TimedOut | Interrupted | TooLarge | Unreadable => true,
            // A tool step fails after its tool has run if that jumps, or gives an unusable value.
            CallStatus::Ok => {
                output.is_err() && matches!(self.program.callee_at(path), Some(Callee::Tool(_)))
            }
            _ => call.result_lost,
        };
        let mut lost = messages.iter().flat_map(|message| &message.calls).filter(is_lost);
        lost.any(|call| !self.program.is_read_only(path, &call.name))
    }
}

/// A `Result` as serde writes it.
fn variant(name: &str, value: Value) -> Value {
    Map::from_iter([(name.to_owned(), value)]).into()
}
