//! Puts the flat records of flow steps back into trees, one for each run of a flow.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;
use swarm_core::graph::MAX_FLOW_DEPTH;
use swarm_core::history::{StepId, Timestamp};
use swarm_core::{Message, OpenStep, Segment, State, StepPath, StepRecord};

/// A flow, an `each` and its item make at most two levels for each flow.
const MAX_HEIGHT: usize = 2 * (MAX_FLOW_DEPTH + 1);

/// One run of a flow.
pub struct Job<'s> {
    /// How many messages the history held while it ran.
    pub position: usize,
    /// The agent whose nested chat it is.
    pub caller: Option<&'s str>,
    /// The call that started that nested chat.
    pub call_id: Option<&'s str>,
    pub name: &'s str,
    pub root: Step<'s>,
}

#[derive(Default)]
pub struct Step<'s> {
    pub path: String,
    pub inputs: &'s [Value],
    /// What a `user` step showed.
    pub question: Option<&'s str>,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub output: Option<&'s Result<Value, String>>,
    pub messages: Vec<&'s Message>,
    /// A flow's steps or an `each` step's items, in declared order.
    pub children: BTreeMap<Segment, Step<'s>>,
    height: usize,
}

pub fn jobs<'s>(
    state: &'s State,
    open: &'s [OpenStep],
    open_inputs: &'s HashMap<StepId, Vec<Value>>,
) -> VecDeque<Job<'s>> {
    let mut forest = Forest::default();
    for record in state.steps() {
        let step = Step {
            inputs: &record.inputs,
            question: record.question.as_deref(),
            finished: Some(record.finished),
            output: Some(&record.output),
            ..Step::new(record.started, &record.messages)
        };
        let StepRecord { id, parent, position, ref path, ref call_id, .. } = **record;
        forest.add(step, Link { id, parent, position, path, call_id: call_id.as_deref() });
    }
    // A run that failed stays open to be tried again, and its record has told of it.
    let has_only_failed = state.steps().last().zip(open.first()).is_some_and(|(last, root)| {
        last.path == root.path && last.started == root.started && last.output.is_err()
    });
    if !has_only_failed || open.iter().any(|step| !step.messages.is_empty()) {
        let position = state.history().messages().len();
        for open in open.iter().rev() {
            let step = Step {
                inputs: open_inputs.get(&open.id).map_or(&[], Vec::as_slice),
                question: open.question.as_deref(),
                ..Step::new(open.started, &open.messages)
            };
            let OpenStep { id, parent, ref path, ref call_id, .. } = *open;
            forest.add(step, Link { id, parent, position, path, call_id: call_id.as_deref() });
        }
    }
    forest.jobs
}

impl<'s> Step<'s> {
    fn new(started: Timestamp, messages: &'s [Arc<Message>]) -> Self {
        let messages = messages.iter().map(Arc::as_ref).collect();
        Self { started: Some(started), messages, ..Self::default() }
    }

    /// Adds a later try of the same step.
    fn merge(&mut self, later: Self) {
        self.path = later.path;
        self.inputs = if later.inputs.is_empty() { self.inputs } else { later.inputs };
        self.question = later.question.or(self.question);
        self.started = later.started;
        self.finished = later.finished.or(self.finished);
        self.output = later.output.or(self.output);
        self.height = self.height.max(later.height);
        self.messages.extend(later.messages);
        for (segment, child) in later.children {
            self.children.entry(segment).or_default().merge(child);
        }
    }
}

/// Where a step belongs.
struct Link<'s> {
    id: StepId,
    parent: Option<StepId>,
    position: usize,
    path: &'s StepPath,
    call_id: Option<&'s str>,
}

/// Takes each step before the flow that it belongs to.
#[derive(Default)]
struct Forest<'s> {
    jobs: VecDeque<Job<'s>>,
    children: HashMap<StepId, BTreeMap<Segment, Step<'s>>>,
}

impl<'s> Forest<'s> {
    fn add(&mut self, mut step: Step<'s>, link: Link<'s>) {
        let Link { id, parent, position, path, call_id } = link;
        let Some((own, above)) = path.segments().split_last() else { return };
        step.path = path.to_string();
        step.children = self.children.remove(&id).unwrap_or_default();
        step.children.retain(|_, child| child.height < MAX_HEIGHT);
        step.height = step.children.values().map(|child| child.height + 1).max().unwrap_or(0);
        match parent {
            Some(parent) => {
                let siblings = self.children.entry(parent).or_default();
                siblings.entry(own.clone()).or_default().merge(step);
            }
            None => {
                let caller = above.first().map(|agent| &*agent.name);
                self.jobs.push_back(Job { position, caller, call_id, name: &own.name, root: step });
            }
        }
    }
}
