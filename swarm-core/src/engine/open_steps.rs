//! The steps that a paused, failed or cancelled turn has left unfinished.

use std::sync::Arc;

use super::open_reply::Stage;
use super::state::Work;
use super::step::{StepRun, StepWork};
use super::{State, StepPath};
use crate::history::{Message, Timestamp};

/// A step or a flow that has started and has no output yet.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OpenStep {
    /// Which step.
    pub path: StepPath,
    /// When it started.
    pub started: Timestamp,
    /// Its messages that are in no [`StepRecord`](super::StepRecord). In the last one, a call
    /// that has not `finished` has no result yet.
    pub messages: Vec<Arc<Message>>,
}

impl State {
    /// The unfinished flows and steps, each flow before its steps.
    pub fn open_steps(&self) -> Vec<OpenStep> {
        let mut steps = Vec::new();
        match &self.data.progress.work {
            Some(Work::Chat(chat)) => {
                for stage in chat.open_reply().iter().flat_map(|open| &open.stages) {
                    if let Stage::Nested(job) = stage {
                        collect(&job.root, &mut steps);
                    }
                }
            }
            Some(Work::Flow(job)) => collect(&job.root, &mut steps),
            None => {}
        }
        steps
    }
}

fn collect(run: &StepRun, steps: &mut Vec<OpenStep>) {
    let (open, branches) = match &run.work {
        StepWork::Agent(agent) => (agent.phase.open_reply(), None),
        StepWork::Tool(open) => (Some(&**open), None),
        StepWork::Flow(flow) => (None, Some(&flow.stage)),
        StepWork::Each(each) => (None, Some(&each.branches)),
        StepWork::User | StepWork::Failed(_) => (None, None),
    };
    let mut messages = run.unrecorded().to_vec();
    messages.extend(open.map(|open| Arc::new(open.message.clone())));
    steps.push(OpenStep { path: run.path.clone(), started: run.started, messages });
    for (_, branch) in branches.iter().flat_map(|branches| &branches.running) {
        collect(branch, steps);
    }
}
