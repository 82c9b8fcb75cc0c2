//! Everything that a conversation must remember.

mod files;
mod format_1;
mod rename;
mod resume;
mod saved;
mod table;
mod tree;

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use resume::IF_RENAMED;
pub(super) use table::{Rows, Table};

use super::call::OpenReply;
use super::chat::{ActiveAgent, ChatState};
use super::command::QueuedMessage;
use super::compaction::Fit;
use super::edit::Routing;
use super::flow::{RootFlow, StepState, StepWork};
use super::turn::TurnState;
use super::untrusted::Mark;
use super::{Account, CallIds, Program, StepRecord};
use crate::history::{History, Message, Rewind, Usage};
use crate::tools::SharedContext;

/// A conversation as serde data: its context, its history and any unfinished work.
///
/// It is trusted input, since whoever can edit it can edit the context. It holds no dependency
/// and no key. Save it in a self-describing format, such as JSON.
#[derive(Clone, Debug)]
pub struct State {
    pub(super) head: Head,
    pub(super) history: History,
    /// The finished steps of every flow.
    pub(super) steps: Vec<Arc<StepRecord>>,
    /// Those that the latest rewind cut, in case a store refuses that rewind.
    cut_steps: Vec<Arc<StepRecord>>,
    pub(super) routings: Vec<Arc<Routing>>,
    pub(super) call_ids: CallIds,
    files: files::StoredFiles,
    /// A state in a newer format, kept whole so that `resume` can refuse it and nothing is lost.
    newer: Option<Arc<Value>>,
}

/// The part of the state that changes in place.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Head {
    /// Saved beside the rest, where the application can find it.
    #[serde(skip)]
    pub context: SharedContext,
    /// The context before the application borrowed it, while a stage holds a snapshot.
    #[serde(skip)]
    edited_from: Option<SharedContext>,
    /// `None` between turns means the start agent.
    pub active: Option<ActiveAgent>,
    /// Who `then back` returns to, oldest first.
    pub senders: Vec<ActiveAgent>,
    pub work: Option<Work>,
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    pub queued: VecDeque<QueuedMessage>,
    /// The calls that wait while the conversation goes on, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deferred: Vec<OpenReply>,
    pub turn: TurnState,
    #[serde(flatten)]
    pub account: Account,
    /// Model-chosen handoffs in the whole conversation.
    pub handoffs: u64,
    pub summary: Option<Summary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fit: Option<Box<Fit>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untrusted: Vec<Mark>,
    /// The idempotency keys of the application's latest requests, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requests: Vec<String>,
    /// In a fork, how many of the history's first messages came from its source.
    #[serde(default, skip_serializing_if = "crate::history::is_zero")]
    pub inherited: usize,
    /// How much of each log was written in format 1, and is upgraded whenever a store loads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    format_1: Option<Cursor>,
}

/// An unfinished turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Work {
    Chat(ChatState),
    Flow(Box<RootFlow>),
}

impl Work {
    pub fn new_chat() -> Self {
        Self::Chat(ChatState::default())
    }
}

/// The lengths of the logs that a turn adds to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub(super) messages: usize,
    pub(super) transfers: usize,
    pub(super) steps: usize,
}

/// The lengths of all of a conversation's logs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Logs {
    cursor: Cursor,
    routings: usize,
    rewinds: usize,
}

/// A moment that a state can go back to, across one rewind at most. A clone of the state would do
/// too, but the next message would then have to copy the whole history.
pub(crate) struct Checkpoint(Head, Logs);

/// Stands in for the oldest messages in requests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub covers: usize,
    /// How many messages the history held when it was written.
    #[serde(default)]
    pub position: usize,
    pub message: Arc<Message>,
}

impl State {
    pub(crate) fn new(context: SharedContext) -> Self {
        Self::from_parts(Head { context, ..Head::default() }, History::default(), Vec::new())
    }

    fn from_parts(head: Head, history: History, steps: Vec<Arc<StepRecord>>) -> Self {
        let (cut_steps, routings, call_ids, files) = Default::default();
        Self { head, history, steps, cut_steps, routings, call_ids, files, newer: None }
    }

    /// The messages and transfers outside flows.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The steps that flows have run, in the order that they finished.
    pub fn steps(&self) -> &[Arc<StepRecord>] {
        &self.steps
    }

    /// The context as it is saved.
    pub fn context_json(&self) -> serde_json::Result<Value> {
        self.head.context.to_json()
    }

    /// Whether a turn is paused, failed or was cut short, or a deferred call has its decision, so
    /// that there is something to `proceed` with.
    pub fn is_open(&self) -> bool {
        self.has_unfinished_turn() || self.has_decided_deferred()
    }

    /// Whether the open turn ended in an error. The error itself is not saved.
    pub fn has_failed(&self) -> bool {
        self.has_unfinished_turn() && self.head.turn.failed
    }

    pub(super) fn has_unfinished_turn(&self) -> bool {
        self.head.work.is_some() || !self.head.queued.is_empty()
    }

    /// The reply whose calls are not all finished. It joins the history when they are.
    pub fn open_reply(&self) -> Option<&Message> {
        self.head.chat_reply().map(|reply| reply.message())
    }

    /// The requests and tokens of the whole conversation.
    pub fn usage(&self) -> Usage {
        self.head.account.usage()
    }

    /// The same by agent, with `(manager)` for `then auto` and `(summary)` for compaction.
    pub fn usage_by_agent(&self) -> &BTreeMap<String, Usage> {
        self.head.account.usage.as_map()
    }

    /// Remembers the key of a request. False if it is among the latest, so the request is a repeat.
    pub(crate) fn note_request(&mut self, key: &str) -> bool {
        const KEPT: usize = 8;
        let known = &mut self.head.requests;
        if known.iter().any(|it| it == key) {
            return false;
        }
        known.drain(..known.len().saturating_sub(KEPT - 1));
        known.push(key.to_owned());
        true
    }

    pub(crate) fn call_ids(&self) -> CallIds {
        self.call_ids.share()
    }

    pub(crate) fn context(&self) -> &SharedContext {
        &self.head.context
    }

    /// The context, for the application to change.
    pub(crate) fn edit_context(&mut self) -> &mut SharedContext {
        let head = &mut self.head;
        if head.steps().filter_map(StepState::flow).any(|flow| flow.snapshot.is_some()) {
            head.edited_from.get_or_insert_with(|| head.context.clone());
        }
        &mut head.context
    }

    /// The index of the agent that gets the next message.
    pub(crate) fn active_agent(&self, program: &Program) -> Option<usize> {
        self.head.active.as_ref().map(|active| active.index).or(program.graph.start)
    }

    pub(crate) fn cursor(&self) -> Cursor {
        Cursor {
            messages: self.history.messages().len(),
            transfers: self.history.transfers().len(),
            steps: self.steps.len(),
        }
    }

    pub(crate) fn logs(&self) -> Logs {
        let (routings, rewinds) = (self.routings.len(), self.history.rewinds().len());
        Logs { cursor: self.cursor(), routings, rewinds }
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.head.clone(), self.logs())
    }

    pub(crate) fn roll_back(&mut self, Checkpoint(head, logs): Checkpoint) {
        self.head = head;
        if self.history.rewinds().len() > logs.rewinds
            && let Some(position) = self.history.undo_cut()
        {
            self.steps.splice(position.., self.cut_steps.drain(..));
        }
        self.history.truncate(logs.cursor.messages, logs.cursor.transfers);
        self.steps.truncate(logs.cursor.steps);
        self.routings.truncate(logs.routings);
    }

    /// Cuts the end off the logs.
    pub(super) fn cut(&mut self, rewind: Rewind) {
        self.cut_steps = self.steps.split_off(rewind.step_position.min(self.steps.len()));
        self.history.cut(rewind);
    }

    /// Readies a state that has no open work to be written from its start, without what rewinds
    /// took back.
    pub(super) fn forget_store(&mut self) {
        self.head.format_1 = None;
        self.history.forget_rewinds();
        let ids: HashSet<_> = self.history.messages().iter().map(|message| message.id).collect();
        self.routings.retain(|routing| ids.contains(&routing.message));
    }
}

impl Head {
    /// Lets the parallel steps that read a snapshot see the context as it is now. A pause can last
    /// for days, and must not keep values that a tool has removed from the context.
    pub fn renew_snapshots(&mut self) {
        let context = self.context.clone();
        self.for_each_step_mut(&mut |step| {
            if let StepWork::Flow(flow) = &mut step.work
                && flow.snapshot.is_some()
            {
                flow.snapshot = Some(context.clone()).into();
            }
        });
    }

    /// The application's edit of the context must reach paused parallel steps too, or one of them
    /// could pass a `requires` that no longer holds.
    pub fn finish_context_edit(&mut self) {
        if let Some(before) = self.edited_from.take()
            && !matches!((before.to_json(), self.context.to_json()), (Ok(old), Ok(new)) if old == new)
        {
            self.renew_snapshots();
        }
    }
}
