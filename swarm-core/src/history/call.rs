//! A call that a model made, with its result.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Change, DecisionRecord, File, Timestamp, Verdict};

/// The result of an [`Interrupted`](CallStatus::Interrupted) call.
pub(crate) const OUTCOME_UNKNOWN: &str = "Interrupted: the outcome is unknown.";

/// A call that a model made, with its result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// Unique in its conversation, flows included: the model's own id, or an invented one where
    /// that was missing or taken. A call that may wait for a decision always has an invented one.
    /// A [`Deferred`](CallStatus::Deferred) call appears once more, with its outcome.
    pub id: String,
    /// The name that the model called, whether or not it exists.
    pub name: String,
    /// What that name stands for.
    #[serde(default)]
    pub kind: CallKind,
    /// Always the text of a JSON object: `{}` where the model sent anything else.
    pub arguments: String,
    /// What the model sent, where that was no JSON object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed_arguments: Option<String>,
    /// What the model reads back.
    pub result: String,
    /// The files that its result holds beside the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File>,
    /// How it ended.
    pub status: CallStatus,
    /// What a handoff that was taken tells its receiver. Untrusted model text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When its tool or flow started. `None` if nothing ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<Timestamp>,
    /// When it got its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<Timestamp>,
    /// The decisions on it, oldest first, if it waited for a person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<DecisionRecord>,
    /// The labels of [`Swarm::label_changes`](crate::Swarm::label_changes) that apply to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// What it changed in the context, if [`Swarm::record_changes`](crate::Swarm::record_changes)
    /// is on. Never shown to a model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Its tool takes `&mut ctx` and ran while changes were not recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changes_unknown: bool,
    /// Its tool sent the conversation to an agent, or ended it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) jumped: bool,
    /// Its status is `Failed`, and yet its tool may have had its effect, as before a panic.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) result_lost: bool,
    /// It did not run because its tool has changed since it was made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) outdated: bool,
}

impl Call {
    /// A call with an empty, successful result.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into(), ..Self::default() }
    }

    /// Whether a person has ever decided on it. A lapse is no decision.
    pub(crate) fn has_decision(&self) -> bool {
        self.decisions.iter().any(|decision| !matches!(decision.verdict, Verdict::Lapsed(_)))
    }

    /// Whether it has had a listing with this id, which was decided or has lapsed.
    pub(crate) fn was_listed_as(&self, pending_id: &str) -> bool {
        self.decisions.iter().any(|decision| decision.pending_id == pending_id)
    }

    /// The arguments that a person put in the place of the model's, if anyone did.
    pub fn edited_arguments(&self) -> Option<&Map<String, Value>> {
        self.decisions.iter().rev().find_map(|decision| match &decision.verdict {
            Verdict::Edited(arguments) => Some(arguments),
            _ => None,
        })
    }
}

/// What a call is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallKind {
    /// It runs a tool. A call of a name that the agent does not have counts as one too.
    #[default]
    Tool,
    /// It hands the conversation to another agent.
    Handoff,
    /// It runs a flow as a nested chat.
    Flow,
    /// It gives the agent's typed answer.
    Answer,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// It ran and returned a value, or its handoff was taken.
    #[default]
    Ok,
    /// It ran and returned an error, or panicked.
    Failed,
    /// Its arguments did not fit the schema, so nothing ran.
    Invalid,
    /// The agent does not have it or may not use it now, or its `check` failed, so nothing ran.
    Refused,
    /// It waits for a decision while the conversation goes on. Its outcome will be the one call of
    /// a later [notice](super::Role::Notice), under the same id and author.
    Deferred,
    /// A person declined to approve it.
    Rejected,
    /// It was passed over: for another transfer, an ending or a new message.
    NotRun,
    /// It ran, but its result was over the size limit and was dropped.
    TooLarge,
    /// It ran, but its result could not be written or read as JSON, and was dropped.
    Unreadable,
    /// It ran past its timeout, and its outcome is unknown.
    TimedOut,
    /// It had started when the turn was cut short, and its outcome is unknown.
    Interrupted,
}

impl CallStatus {
    /// Whether the model should read the result as an error.
    pub fn is_error(self) -> bool {
        !matches!(self, Self::Ok | Self::Deferred)
    }
}
