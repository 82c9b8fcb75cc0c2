//! Running a flow: its rounds, and the stages of each round.

mod agent_step;
mod brief;
mod each;
mod record;
mod step;
mod tool_step;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use brief::Awareness;
pub(super) use each::EachState;
pub use record::{OpenStep, StepRecord};
pub(super) use step::{Frame, StepResult, StepState, StepWork, Walk};

use super::state::Table;
use super::turn::Answer;
use super::{Blocked, Engine, Error, ErrorKind, Outcome, Place, Program, Segment, StepPath};
use crate::graph::{Callee, Flow, ResultSteps};
use crate::history::Role;
use crate::tools::json::into_text;
use crate::tools::{Arguments, SharedContext};
use brief::{Earlier, PastRounds, add_entry};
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

/// What a step has given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Output {
    pub round: usize,
    pub step: usize,
    pub value: Value,
}

/// The output of a step in the latest round.
fn output_of(outputs: &[Output], step: usize) -> &Value {
    outputs.iter().rfind(|output| output.step == step).map_or(&Value::Null, |output| &output.value)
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
        let output = |step| output_of(&self.outputs, step).clone();
        match flow.result_steps() {
            ResultSteps::One(step) => output(step),
            ResultSteps::Tuple(steps) => steps.map(output).collect(),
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
        let work = match self.program.flow_named(path.name()) {
            Some(flow) => self.new_work(Callee::Flow(flow)),
            None => StepWork::Failed("this swarm has no such flow".into()),
        };
        let step = StepState { call_id, ..self.start_step(path, None, work) };
        RootFlow { step, inputs: inputs.into(), sees_history: false }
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
        let message = self.new_message(Role::Agent, author, into_text(value.clone()));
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
        loop {
            if let Err(error) = self.walk_stage(frame, index, state, Self::advance_step)? {
                return Ok(Err(error));
            }
            if state.next_step >= flow.steps.len()
                && let Some(result) = self.end_round(place, flow, state)?
            {
                return Ok(result);
            }
            self.start_stage(frame, place, index, state);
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
            let position = state.position();
            let step = &flow.steps[position];
            let inputs = match step.stage {
                _ if !step.each && graph.parameters(step.callee).is_empty() => Vec::new(),
                0 => frame.inputs.to_vec(),
                _ => step.inputs.iter().map(|&source| output_of(outputs, source)).collect(),
            };
            let (outer, stage_start) = (frame.earlier, flow.stage(step.stage).start);
            let earlier =
                Earlier { outer, flow, outputs, past_rounds, round, stage_start, item: None };
            let frame = Frame {
                callee: step.callee,
                inputs: &inputs,
                snapshot: (**snapshot).as_ref().filter(|_| !writers[position]).or(frame.snapshot),
                earlier: Some(&earlier),
                ..frame
            };
            walk(engine, frame, state)
        });
        finished.into_iter().for_each(|(step, value)| outputs.push(Output { round, step, value }));
        progress
    }

    /// The flow's result, or `None` if another round begins.
    fn end_round(
        &mut self,
        place: Place<'_>,
        flow: &Flow,
        state: &mut FlowState,
    ) -> Result<Option<StepResult>, Blocked> {
        let Some(repeat) = &flow.repeat else { return Ok(Some(Ok(state.result(flow)))) };
        let is_last = state.round >= repeat.rounds;
        let is_done = match &repeat.until {
            Some(until) => {
                let outputs = flow.steps.iter().enumerate().map(|(index, step)| {
                    let name = self.program.graph.step_name(step.callee);
                    (name.to_owned(), output_of(&state.outputs, index).clone())
                });
                self.holds_for(place, until, &Arguments(outputs.collect()))?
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

    fn start_stage(
        &mut self,
        frame: Frame<'_>,
        place: Place<'_>,
        index: usize,
        state: &mut FlowState,
    ) {
        let (graph, writers) = (&self.program.graph, &self.program.flows[index].writers);
        let flow = &graph.flows[index];
        let stage = flow.stage(flow.steps[state.next_step].stage);
        let has_writer = stage.len() > 1 && writers[stage.clone()].contains(&true);
        state.snapshot = has_writer.then(|| self.state.head.context.clone()).into();
        state.next_step = stage.end;
        for position in stage.clone() {
            let step = &flow.steps[position];
            let path = place.path.join(Segment {
                round: flow.repeat.as_ref().map(|_| state.round),
                index: Some(position),
                ..Segment::named(graph.step_name(step.callee).to_owned().into())
            });
            let work = match step.each {
                true => StepWork::Each(Box::default()),
                false => self.new_work(step.callee),
            };
            state.running.push(self.start_step(path, place.step, work));
            if step.callee == Callee::User {
                let (outputs, round, stage_start) = (&state.outputs, state.round, stage.start);
                let (outer, past_rounds, item) = (frame.earlier, "", None);
                let earlier =
                    Earlier { outer, flow, outputs, past_rounds, round, stage_start, item };
                self.show_user(earlier, &step.inputs);
            }
        }
    }

    /// The person answers what the step's sources gave, so the paused turn shows that.
    fn show_user(&mut self, earlier: Earlier<'_>, sources: &[usize]) {
        let (graph, answer) = (&self.program.graph, &mut self.state.head.turn.answer);
        if sources.len() > 1 {
            let mut text = String::new();
            for (author, value) in sources.iter().map(|&step| earlier.output(graph, step)) {
                add_entry(&mut text, graph, author, value);
            }
            *answer = Some(Answer::remark(&earlier.flow.name, &text));
        } else if let Some((author, value)) = earlier.latest(graph) {
            *answer = Some(Answer::remark(author, &into_text(value.clone())));
        }
    }
}
