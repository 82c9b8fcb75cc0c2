//! Running a flow: its rounds and its stages.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::brief::{Said, brief};
use super::saved::unusable;
use super::state::Answer;
use super::step::{StepResult, StepRun, StepWork};
use super::tool_call::into_text;
use super::{
    Blocked, Blocking, Engine, Error, ErrorKind, Outcome, Place, Program, Segment, StepPath,
};
use crate::graph::{Callee, Flow, ResultSteps};
use crate::history::{Message, Role};
use crate::tools::{Arguments, SharedContext};

/// An outermost flow with its task: a nested chat, or a flow that is run directly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Job {
    pub task: Task,
    pub root: StepRun,
}

/// What every agent step of a job is shown first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Task {
    pub message: Arc<Message>,
    pub sees_history: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FlowRun {
    pub name: String,
    pub shape: Arc<str>,
    inputs: Vec<Value>,
    /// Counted from 1.
    round: usize,
    said: Vec<Said>,
    /// The current stage, and the outputs of this round by step.
    pub stage: Branches,
    /// What the readers of this stage see while its writer runs.
    pub snapshot: Option<SharedContext>,
}

/// Steps that run side by side, and the outputs of those that have finished.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Branches {
    pub running: Vec<(usize, StepRun)>,
    pub outputs: BTreeMap<usize, Value>,
}

impl Branches {
    /// Advances every branch. Gives the first failure once none is left that can move.
    pub fn advance(
        &mut self,
        mut advance: impl FnMut(usize, &mut StepRun) -> Blocking<StepResult>,
    ) -> Blocking<Result<(), Error>> {
        let (mut blocked, mut failure) = (false, None);
        self.running.retain_mut(|(index, run)| {
            match advance(*index, run) {
                Ok(Ok(output)) => {
                    self.outputs.insert(*index, output);
                    return false;
                }
                Ok(Err(error)) => _ = failure.get_or_insert(error),
                Err(Blocked) => blocked = true,
            }
            true
        });
        if blocked { Err(Blocked) } else { Ok(failure.map_or(Ok(()), Err)) }
    }

    fn output(&self, step: usize) -> Value {
        self.outputs.get(&step).cloned().unwrap_or_default()
    }
}

impl Job {
    pub fn visit_flows(&mut self, visit: &mut dyn FnMut(&mut FlowRun)) {
        fn descend(run: &mut StepRun, visit: &mut dyn FnMut(&mut FlowRun)) {
            let branches = match &mut run.work {
                StepWork::Flow(flow) => {
                    visit(flow);
                    &mut flow.stage
                }
                StepWork::Each(each) => &mut each.branches,
                _ => return,
            };
            branches.running.iter_mut().for_each(|(_, run)| descend(run, visit));
        }
        descend(&mut self.root, visit);
    }
}

impl FlowRun {
    pub fn new(program: &Program, flow: usize, inputs: Vec<Value>, said: Vec<Said>) -> Self {
        Self {
            name: program.graph.flows[flow].name.to_string(),
            shape: Arc::clone(&program.flows[flow].shape),
            inputs,
            round: 1,
            said,
            stage: Branches::default(),
            snapshot: None,
        }
    }

    fn result(&self, flow: &Flow) -> Value {
        match flow.result_steps() {
            ResultSteps::One(step) => self.stage.output(step),
            ResultSteps::Tuple(steps) => steps.map(|step| self.stage.output(step)).collect(),
        }
    }
}

impl Engine<'_> {
    pub(super) fn start_job(
        &mut self,
        flow: usize,
        path: StepPath,
        inputs: Vec<Value>,
        task: Task,
    ) -> Job {
        let root = self.start_step(path, Callee::Flow(flow), inputs, &[], String::new());
        Job { task, root }
    }

    pub(super) fn advance_job(&mut self, Job { task, root }: &mut Job) -> Blocking<StepResult> {
        let Some(flow) = self.program.flow_named(root.path.name()) else {
            return Ok(Err(unusable(format!("the flow `{}` is unknown", root.path))));
        };
        self.advance_step(task, None, Callee::Flow(flow), root)
    }

    /// A failed run stays open, so that `proceed` can retry the step that failed.
    pub(super) fn run_directly(&mut self, job: &mut Job) -> Blocking<Outcome> {
        match self.advance_job(job)? {
            Ok(value) => {
                let author = job.root.path.name();
                let message = self.message(Role::Agent, author, into_text(value.clone()));
                self.data.history.push(message);
                self.data.progress.tally.answer = Answer::result(author, value);
            }
            Err(_) if self.closing() => {}
            Err(error) => return self.stop(error),
        }
        Ok(Outcome::Answered)
    }

    pub(super) fn advance_flow(
        &mut self,
        task: &Task,
        place: Place<'_>,
        index: usize,
        run: &mut FlowRun,
    ) -> Blocking<StepResult> {
        let (flow, writers) =
            (&self.program.graph.flows[index], &self.program.flows[index].writers);
        loop {
            if run.stage.running.is_empty() {
                if run.stage.outputs.len() >= flow.steps.len()
                    && let Some(result) = self.end_round(place, flow, run)?
                {
                    return Ok(result);
                }
                self.start_stage(place, index, run);
            }
            let advanced = run.stage.advance(|step, branch| {
                let snapshot = run.snapshot.as_ref().filter(|_| !writers[step]).or(place.snapshot);
                self.advance_step(task, snapshot, flow.steps[step].callee, branch)
            })?;
            if let Err(error) = advanced {
                return Ok(Err(error));
            }
            let heard = run.said.iter().filter(|said| said.step.is_some()).count();
            for (&step, output) in run.stage.outputs.range(heard..) {
                run.said.push(Said::by_step(
                    self.program.graph.step_name(flow.steps[step].callee),
                    step,
                    output,
                ));
            }
        }
    }

    /// The flow's result, or `None` if another round begins.
    fn end_round(
        &mut self,
        place: Place<'_>,
        flow: &Flow,
        run: &mut FlowRun,
    ) -> Blocking<Option<StepResult>> {
        let Some(repeat) = &flow.repeat else { return Ok(Some(Ok(run.result(flow)))) };
        let last_round = run.round >= repeat.rounds;
        let done = match &repeat.until {
            Some(until) => {
                let names = flow
                    .steps
                    .iter()
                    .map(|step| self.program.graph.step_name(step.callee).to_owned());
                let outputs = Arguments(names.zip(run.stage.outputs.values().cloned()).collect());
                self.holds_for(place, until, &outputs)?
            }
            None => last_round,
        };
        if done {
            return Ok(Some(Ok(run.result(flow))));
        }
        if last_round {
            let exhausted =
                ErrorKind::RoundsExhausted { rounds: repeat.rounds, last: run.result(flow) };
            return Ok(Some(Err(exhausted.into())));
        }
        run.said.iter_mut().for_each(|said| said.retire(run.round));
        run.stage.outputs.clear();
        run.round += 1;
        Ok(None)
    }

    fn start_stage(&mut self, place: Place<'_>, flow_index: usize, run: &mut FlowRun) {
        let (graph, first) = (&self.program.graph, run.stage.outputs.len());
        let flow = &graph.flows[flow_index];
        let steps = flow.stage(flow.steps[first].stage);
        let shared_with_writer = steps.len() > 1
            && self.program.flows[flow_index].writers[steps.clone()].contains(&true);
        run.snapshot = shared_with_writer.then(|| self.data.context.clone());
        for index in steps {
            let step = &flow.steps[index];
            let path = place.path.join(Segment {
                round: flow.repeat.as_ref().map(|_| run.round),
                index: Some(index),
                ..Segment::named(graph.step_name(step.callee).to_owned().into())
            });
            let inputs = match step.stage {
                _ if !step.each && !self.program.takes_inputs(step.callee) => Vec::new(),
                0 => run.inputs.clone(),
                _ => step.inputs.iter().map(|&source| run.stage.output(source)).collect(),
            };
            let briefing = self.awareness(step.callee, &path);
            let branch = if step.each {
                self.begin_step(path, briefing, StepWork::each(step, inputs, &run.said))
            } else {
                self.start_step(path, step.callee, inputs, &run.said, briefing)
            };
            if step.callee == Callee::User && step.inputs.len() > 1 {
                let stage = run
                    .said
                    .iter()
                    .filter(|said| said.step.is_some_and(|it| step.inputs.contains(&it)));
                let text = brief(&stage.cloned().collect::<Vec<_>>(), true).unwrap_or_default();
                self.data.progress.tally.answer = Answer::remark(&flow.name, &text);
            }
            run.stage.running.push((index, branch));
        }
    }
}
