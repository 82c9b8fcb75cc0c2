//! An `each` step: one run for every item of a list, a bounded number at a time.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::brief::Said;
use super::flow::{Branches, Task};
use super::step::{StepResult, StepWork};
use super::{Blocking, Engine, Limit, Place};
use crate::graph::{Callee, Step};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct EachRun {
    /// The items that have not started.
    items: VecDeque<Value>,
    other_inputs: Vec<Value>,
    said: Vec<Said>,
    pub branches: Branches,
}

impl StepWork {
    /// The first of the `inputs` is the list.
    pub fn each(step: &Step, inputs: Vec<Value>, said: &[Said]) -> Self {
        let mut inputs = inputs.into_iter();
        let Some(Value::Array(items)) = inputs.next() else {
            return Self::Failed("`each` needs a list".into());
        };
        // Each run reads its own item, and not the whole list.
        let said = said.iter().filter(|said| said.step != step.inputs.first().copied());
        Self::Each(Box::new(EachRun {
            items: items.into(),
            other_inputs: inputs.collect(),
            said: said.cloned().collect(),
            branches: Branches::default(),
        }))
    }
}

impl Engine<'_> {
    /// Once an item has failed no more start, so that an outage does not spend the whole list.
    pub(super) fn advance_each(
        &mut self,
        task: &Task,
        place: Place<'_>,
        callee: Callee,
        briefing: &str,
        run: &mut EachRun,
    ) -> Blocking<StepResult> {
        let started = |branches: &Branches| branches.running.len() + branches.outputs.len();
        if (started(&run.branches) + run.items.len()) as u64 > self.policy.each_items {
            return Ok(Err(self.reached(place, Limit::EachItems(self.policy.each_items))));
        }
        loop {
            let progress = run
                .branches
                .advance(|_, branch| self.advance_step(task, place.snapshot, callee, branch));
            let failed = run.branches.running.iter().any(|(_, branch)| self.has_failed(branch));
            let room = self
                .policy
                .each_concurrency
                .saturating_sub(run.branches.running.len())
                .min(run.items.len());
            if failed || room == 0 {
                return Ok(progress?
                    .map(|()| std::mem::take(&mut run.branches.outputs).into_values().collect()));
            }
            for item in run.items.drain(..room) {
                let index = started(&run.branches);
                run.said.push(Said::item(&item));
                let inputs =
                    std::iter::once(item).chain(run.other_inputs.iter().cloned()).collect();
                let branch = self.start_step(
                    place.path.with_item(index),
                    callee,
                    inputs,
                    &run.said,
                    briefing.into(),
                );
                run.said.pop();
                run.branches.running.push((index, branch));
            }
        }
    }
}
