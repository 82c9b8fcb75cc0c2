//! Running a flow: its rounds, and the stages of each round.

mod agent_step;
mod brief;
mod each;
mod inputs;
mod record;
mod recovery;
mod report;
mod stage;
mod step;
mod step_error;
mod tool_step;
mod user_step;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use brief::Awareness;
pub(super) use each::EachState;
pub use record::{OpenStep, StepRecord};
pub(super) use step::{Frame, StepResult, StepState, StepWork, Walk};
pub use step_error::StepError;

use super::state::{Table, Work};
use super::turn::Answer;
use super::{Blocked, Engine, Error, ErrorKind, Outcome, Place, Program, StepPath};
use crate::graph::{Callee, Flow, ResultSteps};
use crate::history::{Message, Role};
use crate::tools::SharedContext;
use brief::{Earlier, PastRounds};
use inputs::step_inputs;
use step::StageProgress;

/// An outermost flow: a nested chat, or a flow that is run directly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RootFlow {
    /// In a nested chat, its first message is the task.
    pub step: StepState,
    pub inputs: Table<Vec<Value>>,
    pub sees_history: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FlowState {
    pub name: String,
    /// The flow's declaration when it started.
    pub shape: Arc<str>,
    /// Counted from 1.
    pub round: usize,
    /// The first step that has not started in this round.
    pub next_step: usize,
    /// Those of all rounds, in the order that they were given.
    pub outputs: Table<Vec<Output>>,
    #[serde(skip)]
    pub past_rounds: PastRounds,
    /// The steps of the current stage that have no output yet.
    pub running: Vec<StepState>,
    /// What the readers of this stage see while its writer runs.
    pub snapshot: Table<Option<SharedContext>>,
}

/// What a step has given, or a field that it takes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Output {
    pub round: usize,
    pub step: usize,
    /// The id of the field's expression. A field is saved, so that a resumed step reads the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<usize>,
    pub value: Value,
}

/// The latest output of a step, or of one that ran in its place.
fn find_output<'o>(flow: &Flow, outputs: &'o [Output], step: usize) -> Option<&'o Output> {
    let steps = flow.alternatives(step);
    outputs.iter().rfind(|output| output.field.is_none() && steps.contains(&output.step))
}

/// The value of that output, with the step that gave it.
fn output_of<'o>(flow: &Flow, outputs: &'o [Output], step: usize) -> (usize, &'o Value) {
    find_output(flow, outputs, step).map_or((step, &Value::Null), |it| (it.step, &it.value))
}

impl FlowState {
    fn new(program: &Program, flow: usize) -> Self {
        Self {
            name: program.graph.flows[flow].name.to_string(),
            shape: Arc::clone(&program.flows[flow].shape),
            round: 1,
            next_step: 0,
            outputs: Table::default(),
            past_rounds: PastRounds::default(),
            running: Vec::new(),
            snapshot: Table::default(),
        }
    }

    fn result(&self, flow: &Flow) -> Value {
        let output = |step| output_of(flow, &self.outputs, step).1.clone();
        match flow.result_steps() {
            ResultSteps::One(step) => output(step),
            ResultSteps::Tuple(steps) => flow.leading(steps).map(output).collect(),
        }
    }
}

impl<'a> Engine<'a> {
    pub(super) fn start_root_flow(
        &mut self,
        path: StepPath,
        call_id: Option<String>,
        inputs: Vec<Value>,
    ) -> RootFlow {
        self.mark_flow(path.name(), call_id.is_none());
        let work = match self.program.flow_named(path.name()) {
            Some(flow) => self.new_work(Callee::Flow(flow)),
            None => StepWork::Failed("this swarm has no such flow".into()),
        };
        let step = StepState { call_id, ..self.start_step(path, None, work) };
        RootFlow { step, inputs: inputs.into(), sees_history: false }
    }

    /// A flow that is run directly reads its task from the history, unless that is a stranger's.
    pub(super) fn start_direct_flow(
        &mut self,
        name: String,
        inputs: Vec<Value>,
        untrusted_task: Option<Arc<Message>>,
    ) -> Work {
        let mut root = self.start_root_flow(StepPath::root(name), None, inputs);
        if let Some(task) = untrusted_task {
            self.mark_task(root.step.path.name());
            root.step.messages.push(task);
        }
        Work::Flow(Box::new(root))
    }

    pub(super) fn walk_root_flow(
        &mut self,
        RootFlow { step, inputs, sees_history }: &mut RootFlow,
        walk: Walk<'a>,
    ) -> Result<StepResult, Blocked> {
        let flow = self.program.flow_named(step.path.name());
        let task = step.messages.first().cloned().or_else(|| self.opening_message());
        let (Some(flow), Some(task)) = (flow, task) else {
            return Ok(Err(Error::saved_state(format!("the flow `{}` is unknown", step.path))));
        };
        let frame = Frame {
            task: &task,
            sees_history: *sees_history,
            callee: Callee::Flow(flow),
            inputs: &inputs.iter().collect::<Vec<_>>(),
            snapshot: None,
            earlier: None,
        };
        walk(self, frame, step)
    }

    /// A failed run stays open, so that `proceed` can retry the step that failed.
    pub(super) fn advance_direct_flow(&mut self, root: &mut RootFlow) -> Result<Outcome, Blocked> {
        let value = self.walk_root_flow(root, Self::advance_step)??;
        let author = root.step.path.name();
        let text = self.result_for_history(author, &value);
        let message = self.new_message(Role::Agent, author, text);
        self.state.history.push(message);
        self.state.head.turn.answer = Some(Answer::result(author, value));
        Ok(Outcome::Answered)
    }

    fn advance_flow(
        &mut self,
        frame: Frame<'_>,
        place: Place<'_>,
        index: usize,
        state: &mut FlowState,
    ) -> Result<StepResult, Blocked> {
        let flow = &self.program.graph.flows[index];
        if (state.round, state.next_step) == (1, 0) && !self.may_start_step(place, index)? {
            let reason = "the conditions under which its own swarm runs it do not hold";
            return Ok(Err(ErrorKind::Step(reason.into()).into()));
        }
        loop {
            if let Err(error) = self.walk_stage(frame, index, state, Self::advance_step)? {
                return Ok(Err(error));
            }
            if state.next_step >= flow.steps.len()
                && let Some(result) = self.end_round(place, index, state)?
            {
                return Ok(result);
            }
            self.start_stage(place, index, state)?;
        }
    }

    /// Walks each step of the current stage, and keeps the outputs of those that finish.
    pub(super) fn walk_stage(
        &mut self,
        frame: Frame<'_>,
        index: usize,
        state: &mut FlowState,
        walk: Walk<'a>,
    ) -> StageProgress {
        let (graph, writers) = (&self.program.graph, &self.program.flows[index].writers);
        let FlowState { round, outputs, past_rounds, running, snapshot, .. } = state;
        let (flow, round) = (&graph.flows[index], *round);
        past_rounds.update(graph, flow, outputs, round);
        let past_rounds = &*past_rounds.text;
        let (finished, progress) = self.join(running, |engine, state| {
            let stage_start = flow.stage(flow.steps[state.position()].stage).start;
            let (outer, item) = (frame.earlier, None);
            let earlier = Earlier { outer, flow, outputs, past_rounds, round, stage_start, item };
            engine.walk_recovering(&flow.steps, state, |engine, step, state| {
                let inputs = step_inputs(graph, flow, step, frame.inputs, outputs);
                // Under `each` no alternative writes, so the first speaks for all.
                let snapshot = (**snapshot).as_ref().filter(|_| !writers[state.index()]);
                let frame = Frame {
                    callee: step.callee,
                    inputs: &inputs,
                    snapshot: snapshot.or(frame.snapshot),
                    earlier: Some(&earlier),
                    ..frame
                };
                walk(engine, frame, state)
            })
        });
        for (step, value) in finished {
            outputs.push(Output { round, step, field: None, value });
        }
        progress
    }

    /// The flow's result, or `None` if another round begins.
    fn end_round(
        &mut self,
        place: Place<'_>,
        index: usize,
        state: &mut FlowState,
    ) -> Result<Option<StepResult>, Blocked> {
        let flow = &self.program.graph.flows[index];
        let Some(repeat) = &flow.repeat else { return Ok(Some(Ok(state.result(flow)))) };
        let is_last = state.round >= repeat.rounds;
        let is_done = match &repeat.until {
            Some(until) => {
                let outputs = self.named_outputs(index, state, flow.leading(0..flow.steps.len()));
                self.holds_for(place, until, &outputs)?
            }
            None => is_last,
        };
        if is_done {
            return Ok(Some(Ok(state.result(flow))));
        }
        if is_last {
            let (rounds, last) = (repeat.rounds, state.result(flow));
            return Ok(Some(Err(ErrorKind::RoundsExhausted { rounds, last }.into())));
        }
        (state.round, state.next_step) = (state.round + 1, 0);
        Ok(None)
    }
}
