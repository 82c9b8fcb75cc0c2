//! What callers can ask of a conversation. Each command is a handler, and its content is the body.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use swarm_core::history::MessageId;
use swarm_core::{Handover, Message, Notice, UserMessage};

use crate::decision::Decided;
use crate::fork::Fork;
use crate::{Error, ErrorKind};

/// The handlers that queue, and run one at a time.
pub(crate) const QUEUED: &[&str] = &[
    "send",
    "notify",
    "hand_to",
    "decide",
    "proceed",
    "regenerate",
    "edit",
    "run",
    "append",
    "rewind",
    "import",
    "compact",
    "set_owner",
    "delete",
    "create",
];

/// The handlers that do not wait for the running turn, and so cannot write.
pub(crate) const SHARED: &[&str] =
    &["read", "preview", "fork_into", "steer", "steer_notice", "stop"];

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Command {
    Read,
    Delete,
    SetOwner {
        owner: String,
    },
    /// Saves a fork. Only a `fork_into` can call it.
    Create(Box<Fork>),
    Steer(UserMessage),
    SteerNotice(Notice),
    Stop,
    // For each of the rest, a worker opens the conversation.
    Send(UserMessage),
    Notify(Notice),
    HandTo(Handover),
    Decide(Vec<Decided>),
    Proceed,
    Regenerate,
    Edit {
        old: MessageId,
        new: UserMessage,
    },
    Run {
        flow: String,
        #[serde(default)]
        input: Value,
        task: UserMessage,
    },
    Append {
        /// `None` is the user.
        person: Option<String>,
        message: UserMessage,
    },
    Rewind {
        message: MessageId,
    },
    Import(Import),
    Compact {
        keep: usize,
    },
    Preview {
        id: String,
    },
    ForkInto {
        id: String,
    },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Import {
    Messages(Vec<Message>),
    /// In a form that `parse_transcript` reads.
    Transcript(Value),
}

impl Command {
    /// What is left for another worker to do after the first commit, which holds the message, the
    /// task or the decisions.
    pub fn rest(&self) -> Self {
        match self {
            Self::Compact { .. } => self.clone(),
            _ => Self::Proceed,
        }
    }

    pub fn parse(handler: &str, body: &[u8]) -> Result<Self, Error> {
        let parse = || {
            let body = match body.trim_ascii() {
                b"" => Value::Null,
                body => serde_json::from_slice(body)?,
            };
            let body = if body.as_object().is_some_and(Map::is_empty) { Value::Null } else { body };
            serde_json::from_value(Value::Object(Map::from_iter([(handler.to_owned(), body)])))
        };
        parse().map_err(|error| {
            Error::new(ErrorKind::Input, format!("the body does not fit `{handler}`: {error}"))
        })
    }

    /// The handler's name and its body.
    pub fn split(&self) -> serde_json::Result<(String, Value)> {
        Ok(match serde_json::to_value(self)? {
            Value::Object(fields) => fields.into_iter().next().unwrap_or_default(),
            handler => (serde_json::from_value(handler)?, Value::Null),
        })
    }
}

/// A URL would drop these ids or parts of them, and so name another conversation.
pub(crate) fn check_id(id: &str) -> Result<(), Error> {
    if matches!(id, "" | "." | "..") || id.contains(char::is_control) {
        return Err(Error::new(ErrorKind::Input, format!("{id:?} cannot be a conversation's id")));
    }
    Ok(())
}
