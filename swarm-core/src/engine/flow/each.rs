//! An `each` step: one run for every item of a list, a bounded number at a time.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::brief::Earlier;
use super::inputs::item_inputs;
use super::step::StageProgress;
use super::{Frame, StepResult, StepState, Walk};
use crate::engine::state::Table;
use crate::engine::{Blocked, Engine, Error, ErrorKind, Limit, Place};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::engine) struct EachState {
    /// The first item that has not started.
    pub next_item: usize,
    pub running: Vec<StepState>,
    /// Each with the position of its item, in the order that they were given.
    pub outputs: Table<Vec<(usize, Value)>>,
}

impl<'a> Engine<'a> {
    /// Once an item has failed no more start, so that an outage does not spend the whole list.
    pub(super) fn advance_each(
        &mut self,
        frame: Frame<'_>,
        place: Place<'_>,
        state: &mut EachState,
    ) -> Result<StepResult, Blocked> {
        let Some(Value::Array(items)) = frame.inputs.first() else {
            return Ok(Err(ErrorKind::Step("`each` needs a list".into()).into()));
        };
        if state.next_item == 0 && items.len() as u64 > self.policy.each_items {
            return Ok(Err(self.limit_reached(place, Limit::EachItems(self.policy.each_items))?));
        }
        loop {
            let progress = self.walk_items(frame, state, Self::advance_step);
            let has_failed = state.running.iter().any(|step| self.failure_of(step).is_some());
            let room = self.policy.each_concurrency.saturating_sub(state.running.len());
            let starting = state.next_item..items.len().min(state.next_item.saturating_add(room));
            if has_failed || starting.is_empty() {
                return Ok(progress?.map(|()| {
                    let mut outputs = state.outputs.to_vec();
                    outputs.sort_by_key(|(item, _)| *item);
                    outputs.into_iter().map(|(_, output)| output).collect()
                }));
            }
            state.next_item = starting.end;
            for item in starting {
                let path = place.path.with_last(|last| last.item = Some(item));
                state.running.push(self.start_step(path, place.step, self.new_work(frame.callee)));
            }
        }
    }

    /// Walks the run of each item that has started, and keeps the outputs of those that finish.
    pub(in crate::engine) fn walk_items(
        &mut self,
        frame: Frame<'_>,
        state: &mut EachState,
        walk: Walk<'a>,
    ) -> StageProgress {
        let Some(&earlier) = frame.earlier else {
            return Ok(Err(Error::saved_state("an `each` stands outside any flow".into())));
        };
        let (finished, progress) = self.join(&mut state.running, |engine, state| {
            let inputs = item_inputs(frame.inputs, state.position());
            engine.walk_recovering(&earlier.flow.steps, state, |engine, step, state| {
                // Each run reads its own item, and not the whole list.
                let item = Some((step.inputs.first().copied(), inputs[0]));
                let earlier = Some(&Earlier { item, ..earlier });
                walk(
                    engine,
                    Frame { callee: step.callee, inputs: &inputs, earlier, ..frame },
                    state,
                )
            })
        });
        finished.into_iter().for_each(|output| state.outputs.push(output));
        progress
    }
}
