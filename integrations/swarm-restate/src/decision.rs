//! A decision on a pending call, as the handler `decide` takes it.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use swarm_core::Decision;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Decided {
    Approve {
        id: String,
        by: Option<String>,
        #[serde(default, deserialize_with = "present")]
        arguments: Option<Value>,
    },
    Reject {
        id: String,
        by: Option<String>,
        reason: String,
    },
    Answer {
        id: String,
        by: Option<String>,
        #[serde(deserialize_with = "Value::deserialize")]
        value: Value,
    },
    /// What the [`Client`](crate::Client) sends. The others are for people to write.
    Decision {
        id: String,
        decision: Decision,
    },
}

/// An edit of `null` is a mistake to refuse, and must not approve the model's arguments.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Decided {
    /// The pending call's id, and the decision.
    pub fn split(self) -> (String, Decision) {
        let (id, by, decision) = match self {
            Self::Approve { id, by, arguments: None } => (id, by, Decision::approve()),
            Self::Approve { id, by, arguments: Some(edit) } => {
                (id, by, Decision::approve().arguments(edit))
            }
            Self::Reject { id, by, reason } => (id, by, Decision::reject(reason)),
            Self::Answer { id, by, value } => (id, by, Decision::answer(value)),
            Self::Decision { id, decision } => (id, None, decision),
        };
        match by {
            Some(person) => (id, decision.by(person)),
            None => (id, decision),
        }
    }
}
