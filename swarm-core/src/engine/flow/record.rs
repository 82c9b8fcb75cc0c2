//! What the application can read of a flow's steps, finished or not.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Frame, StepResult, StepState};
use crate::engine::{Engine, Event, EventKind, State, StepPath};
use crate::history::{Message, StepId, Timestamp};

/// A step that has finished or failed. A flow has a record of its own, after those of its steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepRecord {
    /// Which run of the step. One that fails and is tried again has a record for each try.
    #[serde(default = "StepId::unknown")]
    pub id: StepId,
    /// The run of the flow, or of the `each`, that it belongs to. `None` for an outermost flow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<StepId>,
    /// The call that started it, if it is a nested chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// Which step.
    pub path: StepPath,
    /// The values for its parameters, in order. Empty in a record that was saved in format 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Value>,
    /// What the person was shown, if it is a `user` step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Box<str>>,
    /// Its output, or why it failed.
    pub output: Result<Value, String>,
    /// What it was told, and all that it said and called. Past rounds, and the outputs before an
    /// `each`, are left out, since they have records of their own.
    pub messages: Vec<Arc<Message>>,
    /// When it started.
    pub started: Timestamp,
    /// When it finished.
    pub finished: Timestamp,
    /// How many messages the conversation's own history held at the time.
    pub position: usize,
}

/// A step or a flow that has started and has no output yet.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OpenStep {
    /// Which run of the step.
    pub id: StepId,
    /// The run of the flow, or of the `each`, that it belongs to. `None` for an outermost flow.
    pub parent: Option<StepId>,
    /// The call that started it, if it is a nested chat.
    pub call_id: Option<String>,
    /// Which step.
    pub path: StepPath,
    /// When it started.
    pub started: Timestamp,
    /// What the person is shown, if it is a `user` step.
    pub question: Option<Box<str>>,
    /// Its messages that are in no [`StepRecord`]. In the last one, a call that has not
    /// `finished` has no result yet.
    pub messages: Vec<Arc<Message>>,
}

impl StepState {
    fn unrecorded(&self) -> Vec<Arc<Message>> {
        self.messages.get(self.recorded..).unwrap_or_default().to_vec()
    }
}

impl State {
    /// The unfinished flows and steps, each flow before its steps.
    pub fn open_steps(&self) -> Vec<OpenStep> {
        let steps = self.head.steps().map(|step| {
            let mut messages = step.unrecorded();
            messages.extend(step.reply().map(|reply| Arc::new(reply.message().clone())));
            let StepState { id, parent, started, .. } = *step;
            let (call_id, path) = (step.call_id.clone(), step.path.clone());
            let question = step.question.clone();
            OpenStep { id, parent, call_id, path, started, question, messages }
        });
        steps.collect()
    }

    /// This turn's records of the step and of the steps inside it, newest first.
    pub(in crate::engine) fn records_within(
        &self,
        step: StepId,
    ) -> impl Iterator<Item = &StepRecord> {
        let records = self.steps.get(self.head.turn.start.steps..).unwrap_or_default();
        // A flow's record comes after those of its steps, so going backwards meets it first.
        let mut inside = HashSet::from([step]);
        records.iter().rev().map(Arc::as_ref).filter(move |record| {
            if record.parent.is_some_and(|parent| inside.contains(&parent)) {
                inside.insert(record.id);
            }
            inside.contains(&record.id)
        })
    }
}

impl Engine<'_> {
    pub(in crate::engine) fn record_step(
        &mut self,
        frame: Frame<'_>,
        step: &mut StepState,
        result: StepResult,
    ) -> StepResult {
        let result = result.map_err(|error| error.at(&step.path));
        let record = Arc::new(StepRecord {
            id: step.id,
            parent: step.parent,
            call_id: step.call_id.clone(),
            path: step.path.clone(),
            inputs: frame.owned_inputs(),
            question: step.question.clone(),
            output: result.as_ref().cloned().map_err(|error| error.kind().for_record()),
            messages: step.unrecorded(),
            started: step.started,
            finished: self.now,
            position: self.state.history.messages().len(),
        });
        step.recorded = step.messages.len();
        step.failure = result.as_ref().err().map(|error| (self.new_id(), error.clone()));
        self.emit(|| {
            let kind = EventKind::StepFinished(Arc::clone(&record));
            Event { step_id: Some(step.id), ..Event::new(step.path.clone(), kind) }
        });
        self.state.steps.push(record);
        result
    }
}
