//! What became of a call that waited for a person.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Timestamp;

/// One decision on a pending call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DecisionRecord {
    /// The [`PendingCall::id`](crate::PendingCall::id) under which the call was listed.
    pub pending_id: String,
    /// What was decided.
    pub verdict: Verdict,
    /// Who decided, if the application said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// When it was decided.
    pub time: Timestamp,
}

impl DecisionRecord {
    pub(crate) fn new(pending_id: &str, verdict: Verdict, time: Timestamp) -> Self {
        Self { pending_id: pending_id.into(), verdict, by: None, time }
    }
}

/// What a [`DecisionRecord`] says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// The call may run as it was listed.
    Approved,
    /// The call may run with these arguments in place of the model's.
    Edited(Map<String, Value>),
    /// The call must not run, for this reason.
    Rejected(String),
    /// Somebody else performed the call, with this result.
    Answered(Value),
    /// What was listed no longer held, for this reason, so the call was listed again or closed.
    Lapsed(String),
}

impl Verdict {
    /// Its name in JSON, such as `approved`, without what it holds.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::Edited(_) => "edited",
            Self::Rejected(_) => "rejected",
            Self::Answered(_) => "answered",
            Self::Lapsed(_) => "lapsed",
        }
    }
}
