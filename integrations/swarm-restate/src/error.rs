//! Failures, in a form that survives the way from a worker through Restate to a caller.

use std::fmt;
use std::sync::Arc;

use restate_sdk::errors::TerminalError;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// Why a request failed. All that the conversation had finished is kept.
///
/// Only the kind and the message travel through Restate, so a worker's failure has no `source` for
/// its caller.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    #[serde(skip)]
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// The kinds of [`Error`]. Over HTTP, the name in snake case starts the error's `message`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is malformed, or the conversation cannot take it.
    Input,
    /// A hook refused.
    Refused,
    /// The conversation has another owner, or none.
    NotOwned,
    /// A call waits for approval, and this request cannot wait with it. Nothing was stored.
    ApprovalPending,
    /// No call with this id waits for a decision. It may have been listed again under another.
    NotPending,
    /// A decision does not fit its call, which is still pending.
    InvalidDecision,
    /// `proceed` was called with nothing open.
    NothingOpen,
    /// The application stopped the turn. `proceed` carries it on, and a new message closes it.
    Stopped,
    /// No turn took the steering message. Nothing was stored, so send it instead.
    RunEnded,
    /// The invocation was cancelled or killed in Restate.
    Cancelled,
    /// A step or an answer is larger than Restate can carry.
    TooLarge,
    /// A limit of the swarm was reached, such as a cap on cost.
    Limit,
    /// The swarm has a cap on cost, and a model without a price. Nothing was stored.
    Unpriced,
    /// A model gave no usable reply, after its own retries.
    Model,
    /// The turn failed in another way: in a flow's step, say, or by a panic in a guard.
    Turn,
    /// The saved conversation is damaged, newer than the worker, or does not fit its swarm.
    SavedState,
    /// The application's closure did not open the conversation.
    Open,
    /// Restate was not reached, or gave no answer of a worker's. The request may have arrived.
    Restate,
}

impl ErrorKind {
    fn status(self) -> u16 {
        match self {
            Self::Input | Self::InvalidDecision => 400,
            Self::Refused | Self::NotOwned => 403,
            Self::ApprovalPending | Self::NotPending | Self::NothingOpen => 409,
            Self::Stopped | Self::RunEnded | Self::Cancelled => 409,
            Self::TooLarge => 413,
            Self::Limit => 422,
            Self::Model => 502,
            Self::Turn | Self::Unpriced | Self::SavedState | Self::Open | Self::Restate => 500,
        }
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), source: None }
    }

    pub(crate) fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the invocation was cancelled or killed in Restate")
    }

    /// Reads the `message` of an error response.
    pub(crate) fn from_response(status: u16, message: &str) -> Self {
        let ours = message.split_once(": ").and_then(|(kind, message)| {
            let kind: Result<_, serde::de::value::Error> =
                ErrorKind::deserialize(kind.into_deserializer());
            Some(Self::new(kind.ok()?, message))
        });
        ours.unwrap_or_else(|| match status {
            409 => Self::cancelled(),
            413 => Self::new(ErrorKind::TooLarge, "the request is larger than Restate accepts"),
            _ => Self::new(ErrorKind::Restate, format!("Restate answered {status}: {message}")),
        })
    }

    /// A terminal error, so that Restate does not repeat what the model's own retries gave up on.
    pub(crate) fn into_terminal(self) -> TerminalError {
        let kind = serde_json::json!(self.kind);
        let message = format!("{}: {}", kind.as_str().unwrap_or_default(), self.message);
        TerminalError::new_with_code(self.kind.status(), message)
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// How another invocation failed, or this one was cancelled.
impl From<TerminalError> for Error {
    fn from(error: TerminalError) -> Self {
        Self::from_response(error.code(), error.message())
    }
}

impl From<swarm_core::Error> for Error {
    fn from(error: swarm_core::Error) -> Self {
        use swarm_core::ErrorKind as Core;
        let kind = match error.kind() {
            Core::Input(_) => ErrorKind::Input,
            Core::Refused(_) => ErrorKind::Refused,
            Core::ApprovalPending => ErrorKind::ApprovalPending,
            Core::NotPending(_) | Core::ListedAgain { .. } => ErrorKind::NotPending,
            Core::NothingOpen => ErrorKind::NothingOpen,
            Core::InvalidDecision(_) => ErrorKind::InvalidDecision,
            Core::Stopped => ErrorKind::Stopped,
            Core::RunEnded => ErrorKind::RunEnded,
            Core::Unpriced(_) => ErrorKind::Unpriced,
            Core::Limit { .. } => ErrorKind::Limit,
            Core::Model(_) => ErrorKind::Model,
            Core::SavedState(_) => ErrorKind::SavedState,
            Core::Store(cause) => cause.downcast_ref().map_or(ErrorKind::Turn, Self::kind),
            _ => ErrorKind::Turn,
        };
        Self::new(kind, &error).caused_by(error)
    }
}
