//! A conversation as its caller may see it. Nothing else leaves the server.

mod answers;
mod live;
mod part;
mod saved;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use swarm_core::State;

pub(crate) use answers::times_taken_back;
pub(crate) use part::{Call, CallState, Content, Ending, Part, Words, id_of, is_known_as};

use crate::policy::Viewer;
use crate::problem::{Code, Problem};

/// The version of all that a transcript starts with.
pub(crate) const BEFORE_THE_TURN: u64 = 1;

/// The parts of a chat in order, with enough versions that any reader can tell what has changed.
pub(crate) struct Transcript {
    pub entries: Vec<Entry>,
    pub status: Status,
    pub context: Option<Value>,
    /// It grows with each change.
    pub version: u64,
    /// The version at which an entry was last removed or started again.
    pub last_removal: u64,
    /// See [`times_taken_back`].
    taken_back: HashMap<String, usize>,
    /// The id of the reply that is being streamed.
    writing: Option<String>,
}

pub(crate) struct Entry {
    pub part: Part,
    /// The versions at which it was added, and last changed.
    pub added: u64,
    pub changed: u64,
    pub streamed: Streamed,
}

/// What only the events of a call tell.
#[derive(Default)]
pub(crate) struct Streamed {
    /// As the model has written them, if they are shown.
    pub arguments: String,
    /// A tool's newest report, and how many it has made.
    pub report: String,
    pub reports: usize,
}

#[derive(Clone)]
pub(crate) enum Status {
    Idle,
    Running,
    /// The turn waits for a decision, or for the answer to a flow's question.
    Paused,
    Stopped,
    Failed(Problem),
}

impl Status {
    /// For a conversation in which no turn is running.
    pub fn at_rest(state: &State) -> Self {
        if state.is_stopped() {
            Self::Stopped
        } else if state.awaits_user() || state.pending().iter().any(|call| !call.is_deferred()) {
            Self::Paused
        } else if state.is_open() {
            Self::Failed(Code::Failed.because("The last turn did not finish."))
        } else {
            Self::Idle
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Stopped => "stopped",
            Self::Failed(_) => "unfinished",
        }
    }
}

impl Entry {
    fn new(part: Part, version: u64) -> Self {
        Self { part, added: version, changed: version, streamed: Streamed::default() }
    }

    /// Whether it was there before the turn.
    pub fn is_old(&self) -> bool {
        self.added == BEFORE_THE_TURN
    }

    /// The id of a message of the user's.
    pub fn user_id(&self) -> Option<&str> {
        match &self.part.content {
            Content::User { id, .. } => Some(id),
            _ => None,
        }
    }
}

impl Transcript {
    pub fn of(state: &State, viewer: Viewer<'_>, status: Status) -> Self {
        let parts = saved::parts(state, viewer, matches!(status, Status::Running));
        Self {
            entries: parts.into_iter().map(|part| Entry::new(part, BEFORE_THE_TURN)).collect(),
            status,
            context: None,
            version: BEFORE_THE_TURN,
            last_removal: 0,
            taken_back: times_taken_back(state.history()),
            writing: None,
        }
    }

    /// Makes it show this state, and keeps the versions of what is unchanged.
    pub fn update(&mut self, state: &State, viewer: Viewer<'_>, status: Status) {
        self.status = status;
        self.taken_back = times_taken_back(state.history());
        self.version += 1;
        let version = self.version;
        let by_id = self.entries.drain(..).map(|entry| (Arc::clone(&entry.part.id), entry));
        let mut old: HashMap<_, _> = by_id.collect();
        let mut has_removed = false;
        for part in saved::parts(state, viewer, self.is_running()) {
            self.entries.push(match old.remove(&part.id) {
                Some(entry) if entry.part == part => entry,
                Some(entry) if part.continues(&entry.part) => {
                    Entry { part, changed: version, ..entry }
                }
                replaced => {
                    has_removed |= replaced.is_some();
                    Entry::new(part, version)
                }
            });
        }
        if has_removed || !old.is_empty() {
            self.last_removal = version;
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.status, Status::Running)
    }

    /// The id of the user's last message.
    pub fn last_question(&self) -> Option<&str> {
        self.entries.iter().rev().find_map(Entry::user_id)
    }

    /// How many answers this message of the user's has had before its present one.
    pub fn earlier_answers(&self, question: &str) -> usize {
        self.taken_back.get(question).copied().unwrap_or(0)
    }

    pub fn get(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| *entry.part.id == *id)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.entries.iter().filter_map(|entry| match &entry.part.content {
            Content::Call(call) => Some(&**call),
            _ => None,
        })
    }
}
