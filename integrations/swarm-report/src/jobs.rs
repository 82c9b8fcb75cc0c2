//! Puts the flat records of flow steps back into trees, one for each run of a flow.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;
use swarm_core::graph::MAX_FLOW_DEPTH;
use swarm_core::history::Timestamp;
use swarm_core::{Message, OpenStep, Segment, State, StepPath};

/// One run of a flow.
pub struct Job<'s> {
    /// How many messages the history held while it ran.
    pub position: usize,
    /// The agent whose nested chat it is.
    pub caller: Option<&'s str>,
    pub name: &'s str,
    pub root: Step<'s>,
}

#[derive(Default)]
pub struct Step<'s> {
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub output: Option<&'s Result<Value, String>>,
    pub messages: Vec<&'s Message>,
    /// A flow's steps or an `each` step's items, in declared order.
    pub children: BTreeMap<Segment, Step<'s>>,
}

pub fn jobs<'s>(state: &'s State, open: &'s [OpenStep]) -> VecDeque<Job<'s>> {
    let mut jobs = Jobs { jobs: VecDeque::new(), last_is_whole: true };
    for record in state.steps() {
        if let Some(step) = jobs.add(&record.path, record.position, &record.messages) {
            (step.started, step.finished) = (Some(record.started), Some(record.finished));
            step.output = Some(&record.output);
        }
        // A flow's own record comes after those of its steps.
        jobs.last_is_whole = record.path.segments().iter().all(|it| it.index.is_none());
    }
    // A run that failed stays open to be tried again, and its record has told of it.
    if !jobs.last_is_whole || !has_only_failed(state, open) {
        for step in open {
            let position = state.history().messages().len();
            if let Some(added) = jobs.add(&step.path, position, &step.messages) {
                added.started = Some(step.started);
            }
            jobs.last_is_whole = false;
        }
    }
    jobs.jobs
}

fn has_only_failed(state: &State, open: &[OpenStep]) -> bool {
    let last = state.steps().last().filter(|last| last.output.is_err());
    last.is_some_and(|last| last.position == state.history().messages().len())
        && state.open_reply().is_none()
        && open.iter().all(|step| step.messages.is_empty())
}

struct Jobs<'s> {
    jobs: VecDeque<Job<'s>>,
    last_is_whole: bool,
}

impl<'s> Jobs<'s> {
    fn add(
        &mut self,
        path: &'s StepPath,
        position: usize,
        messages: &'s [Arc<Message>],
    ) -> Option<&mut Step<'s>> {
        let segments = path.segments();
        let (above, below) = segments.split_at(segments.partition_point(|it| it.index.is_none()));
        let (flow, callers) = above.split_last()?;
        if self.last_is_whole {
            let caller = callers.first().map(|agent| &*agent.name);
            self.jobs.push_back(Job { position, caller, name: &flow.name, root: Step::default() });
        }
        let mut step = &mut self.jobs.back_mut()?.root;
        for segment in below.iter().take(MAX_FLOW_DEPTH + 1) {
            let mut whole = segment.clone();
            whole.item = None;
            step = step.children.entry(whole).or_default();
            if segment.item.is_some() {
                step = step.children.entry(segment.clone()).or_default();
            }
        }
        step.messages.extend(messages.iter().map(Arc::as_ref));
        Some(step)
    }
}
