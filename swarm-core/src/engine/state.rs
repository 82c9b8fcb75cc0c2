//! Everything that a conversation must remember.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::approval::Approval;
use super::flow::{FlowRun, Job};
use super::routing::Chat;
use super::saved::FORMAT_VERSION;
use super::{Cursor, PendingCall, Program, StepRecord};
use crate::history::{History, Message, Usage};
use crate::tools::{Arguments, SharedContext};

/// A conversation as serde data: its context, its history and any unfinished work.
///
/// It is trusted input, since whoever can edit it can edit the context. It holds no dependency
/// and no key. Save it in a self-describing format, such as JSON.
#[derive(Clone, Debug)]
pub struct State {
    pub(crate) data: Data,
    /// A state in a newer format, kept whole so that `resume` can refuse it and nothing is lost.
    pub(super) newer: Option<Arc<Value>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Data {
    pub(super) version: u64,
    pub context: SharedContext,
    pub history: History,
    /// The finished steps of every flow. Append-only, like the history.
    pub steps: Vec<Arc<StepRecord>>,
    pub(super) progress: Progress,
}

/// The part of the state that is rewritten as a conversation goes on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// `None` means the start agent.
    pub active: Option<Seat>,
    /// Who `then back` returns to, last first.
    pub senders: Vec<Seat>,
    pub work: Option<Work>,
    pub approvals: Vec<Approval>,
    pub user_wait: Option<UserWait>,
    pub tally: Tally,
    pub usage: UsageByAgent,
    /// Model-chosen handoffs in the whole conversation.
    pub handoffs: u64,
    pub summary: Option<Summary>,
}

/// An agent with its payload.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Seat {
    pub agent: String,
    /// The agent's place in the swarm, which a loaded seat gets when it is adopted.
    #[serde(skip)]
    pub index: usize,
    pub payload: Arc<Arguments>,
    /// Its instructions have failed on this payload.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broken: bool,
}

/// An unfinished turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Work {
    Chat(Chat),
    Flow(Box<Job>),
}

/// A flow's `user` step. There is at most one, as it cannot run in parallel.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum UserWait {
    Waiting,
    Answered(Arc<Message>),
}

/// What the latest turn has produced and spent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub start: Cursor,
    pub usage: UsageByAgent,
    pub tokens: u64,
    pub handoffs: u64,
    pub transfers: u64,
    pub escalated: bool,
    pub answer: Option<Answer>,
}

impl Tally {
    pub fn starting_at(start: Cursor) -> Self {
        Self { start, ..Self::default() }
    }
}

/// The last thing said to the user.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Answer {
    pub author: String,
    pub value: Value,
    /// It is no result: a question from an agent with an `output`, or what a `user` step is shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remark: bool,
}

impl Answer {
    pub fn result(author: &str, value: Value) -> Option<Self> {
        Some(Self { author: author.into(), value, remark: false })
    }

    pub fn remark(author: &str, text: &str) -> Option<Self> {
        Some(Self { author: author.into(), value: text.into(), remark: true })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct UsageByAgent(pub BTreeMap<String, Usage>);

impl UsageByAgent {
    pub fn add(&mut self, agent: &str, usage: Usage) {
        match self.0.get_mut(agent) {
            Some(total) => *total += usage,
            None => _ = self.0.insert(agent.to_owned(), usage),
        }
    }

    pub fn total(&self) -> Usage {
        self.0.values().copied().sum()
    }
}

/// Stands in for the oldest messages in requests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub covers: usize,
    pub message: Arc<Message>,
}

impl State {
    pub(crate) fn new(context: SharedContext) -> Self {
        Self::from(Data {
            version: FORMAT_VERSION,
            context,
            history: History::default(),
            steps: Vec::new(),
            progress: Progress::default(),
        })
    }

    /// The messages and transfers outside flows.
    pub fn history(&self) -> &History {
        &self.data.history
    }

    /// The steps that flows have run, in the order that they finished.
    pub fn steps(&self) -> &[Arc<StepRecord>] {
        &self.data.steps
    }

    /// The context as it is saved.
    pub fn context_json(&self) -> serde_json::Result<Value> {
        self.data.context.to_json()
    }

    /// The calls that wait for approval.
    pub fn pending(&self) -> Vec<PendingCall> {
        self.data.pending().cloned().collect()
    }

    /// Whether a turn is paused, failed or was cut short, so that it can `proceed`.
    pub fn is_open(&self) -> bool {
        self.data.is_open()
    }

    /// Whether a flow waits at a `user` step for the next message.
    pub fn awaits_user(&self) -> bool {
        matches!(self.data.progress.user_wait, Some(UserWait::Waiting))
    }

    /// The reply whose calls are not all finished. It joins the history when they are.
    pub fn open_reply(&self) -> Option<&Message> {
        match self.data.progress.work.as_ref()? {
            Work::Chat(chat) => chat.open_reply().map(|open| &open.message),
            Work::Flow(_) => None,
        }
    }

    /// What the conversation has cost.
    pub fn usage(&self) -> Usage {
        self.data.progress.usage.total()
    }

    /// The same by agent, with `(manager)` for `then auto` and `(summary)` for compaction.
    pub fn usage_by_agent(&self) -> &BTreeMap<String, Usage> {
        &self.data.progress.usage.0
    }
}

impl Data {
    pub(crate) fn is_open(&self) -> bool {
        self.progress.work.is_some()
    }

    pub(crate) fn summary(&self) -> Option<&Summary> {
        self.progress.summary.as_ref()
    }

    /// The index of the agent that gets the next message.
    pub(crate) fn active_agent(&self, program: &Program) -> Option<usize> {
        self.progress.active.as_ref().map(|seat| seat.index).or(program.graph.start)
    }

    /// The context, for the application to change. Its edit must reach paused parallel steps too,
    /// or one of them could pass a `requires` that no longer holds.
    pub(crate) fn edit_context(&mut self) -> &mut SharedContext {
        self.visit_flows(&mut |run| run.snapshot = None);
        &mut self.context
    }

    pub(super) fn visit_flows(&mut self, visit: &mut dyn FnMut(&mut FlowRun)) {
        match &mut self.progress.work {
            Some(Work::Chat(chat)) => chat.jobs().for_each(|job| job.visit_flows(visit)),
            Some(Work::Flow(job)) => job.visit_flows(visit),
            None => {}
        }
    }
}

impl From<Data> for State {
    fn from(data: Data) -> Self {
        Self { data, newer: None }
    }
}
