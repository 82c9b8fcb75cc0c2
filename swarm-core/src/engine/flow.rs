//! Running a flow: its rounds, its stages and `each`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::brief::{Said, brief};
use super::state::{Answer, unusable};
use super::step::{StepResult, StepRun, StepWork};
use super::tool_call::into_text;
use super::{
    Blocked, Blocking, Engine, Error, ErrorKind, Limit, Outcome, Place, Program, Segment, StepPath,
};
use crate::graph::{Callee, Flow};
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
    name: String,
    shape: Arc<str>,
    inputs: Vec<Value>,
    /// Counted from 1.
    round: usize,
    said: Vec<Said>,
    /// The current stage, and the outputs of this round by step.
    pub stage: Branches,
    /// What the readers of this stage see while its writer runs.
    pub snapshot: Option<SharedContext>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct EachRun {
    /// The items that have not started.
    items: VecDeque<Value>,
    other_inputs: Vec<Value>,
    said: Vec<Said>,
    pub branches: Branches,
}

/// Steps that run side by side, and the outputs of those that have finished.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Branches {
    pub running: Vec<(usize, StepRun)>,
    outputs: BTreeMap<usize, Value>,
}

impl Branches {
    /// Advances every branch. Gives the first failure once none is left that can move.
    fn advance(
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

    pub fn check_against(&self, program: &Program) -> Result<(), Error> {
        let Self { name, shape, stage, .. } = self;
        let Some(flow) = program.flow_named(name) else {
            return Err(unusable(format!(
                "it stopped inside the flow `{name}`, which `{}` lacks",
                program.graph.name
            )));
        };
        let (now, steps) = (&program.flows[flow].shape, program.graph.flows[flow].steps.len());
        if now != shape || stage.running.iter().any(|(index, _)| *index >= steps) {
            return Err(unusable(format!(
                "it stopped inside the flow `{name}`, which was `{shape}` and is now `{now}`"
            )));
        }
        Ok(())
    }

    fn result(&self, flow: &Flow) -> Value {
        let last_stage = flow.steps.last().map_or(0, |step| step.stage);
        let first = flow.steps.partition_point(|step| step.stage < last_stage);
        match flow.yields {
            Some(step) => self.stage.output(step),
            None if first + 1 == flow.steps.len() => self.stage.output(first),
            None => (first..flow.steps.len()).map(|step| self.stage.output(step)).collect(),
        }
    }
}

impl Engine<'_> {
    pub(super) fn start_job(
        &mut self,
        flow: usize,
        path: StepPath,
        inputs: Vec<Value>,
        message: Arc<Message>,
        sees_history: bool,
    ) -> Job {
        let root = self.start_step(path, Callee::Flow(flow), inputs, &[], String::new());
        Job { task: Task { message, sees_history }, root }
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
        let steps = first..flow.steps.partition_point(|step| step.stage <= flow.steps[first].stage);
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
            let mut inputs = match step.stage {
                _ if !step.each && !self.program.takes_inputs(step.callee) => Vec::new(),
                0 => run.inputs.clone(),
                _ => step.inputs.iter().map(|&source| run.stage.output(source)).collect(),
            };
            let briefing = self.awareness(step.callee, &path);
            let branch = match inputs.first_mut().filter(|_| step.each).map(Value::take) {
                Some(Value::Array(items)) => {
                    // Each run reads its own item, and not the whole list.
                    let said =
                        run.said.iter().filter(|said| said.step != step.inputs.first().copied());
                    let each = EachRun {
                        items: items.into(),
                        other_inputs: inputs.split_off(1),
                        said: said.cloned().collect(),
                        branches: Branches::default(),
                    };
                    self.begin_step(path, briefing, StepWork::Each(Box::new(each)))
                }
                Some(_) => {
                    self.begin_step(path, briefing, StepWork::Failed("`each` needs a list".into()))
                }
                None => self.start_step(path, step.callee, inputs, &run.said, briefing),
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
