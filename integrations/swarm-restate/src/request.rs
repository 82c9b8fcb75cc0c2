//! What callers can ask of a conversation.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use swarm_core::UserMessage;

use crate::{Error, ErrorKind};

/// The body of a handler that changes a conversation.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Request {
    Send(UserMessage),
    Decide(Vec<Decision>),
    Proceed,
    Run(Run),
    Append(Append),
}

/// A person's answer to a call that waits for approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Decision {
    /// Lets the call run.
    Approve {
        /// The pending call's id.
        id: String,
    },
    /// Declines the call.
    Reject {
        /// The pending call's id.
        id: String,
        /// What the model is told.
        reason: String,
    },
}

impl Decision {
    /// Lets the pending call with this id run.
    pub fn approve(id: impl Into<String>) -> Self {
        Self::Approve { id: id.into() }
    }

    /// Declines the pending call with this id, and tells the model the reason.
    pub fn reject(id: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Reject { id: id.into(), reason: reason.into() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Run {
    pub flow: String,
    #[serde(default)]
    pub input: Value,
    pub task: UserMessage,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Append {
    /// `None` is the user.
    pub person: Option<String>,
    pub message: UserMessage,
}

impl Request {
    pub const HANDLERS: [&str; 5] = ["send", "decide", "proceed", "run", "append"];

    pub fn handler(&self) -> &'static str {
        match self {
            Self::Send(_) => "send",
            Self::Decide(_) => "decide",
            Self::Proceed => "proceed",
            Self::Run(_) => "run",
            Self::Append(_) => "append",
        }
    }

    pub fn parse(handler: &str, body: &[u8]) -> Result<Self, Error> {
        fn json<T: DeserializeOwned>(body: &[u8]) -> serde_json::Result<T> {
            serde_json::from_slice(body)
        }
        let request = match handler {
            "send" => json(body).map(Self::Send),
            "decide" => json(body).map(Self::Decide),
            "proceed" => Ok(Self::Proceed),
            "run" => json(body).map(Self::Run),
            "append" => json(body).map(Self::Append),
            _ => return Err(Error::new(ErrorKind::Input, format!("no handler `{handler}`"))),
        };
        request.map_err(|error| {
            Error::new(ErrorKind::Input, format!("the body does not fit `{handler}`: {error}"))
        })
    }
}
