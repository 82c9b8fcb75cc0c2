//! Why a turn, or a request to a conversation, failed.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{Limit, StepPath, Turn};
use crate::history::{Call, File};
use crate::models::ModelError;
use crate::tools::ToolError;

/// A failure. The conversation stays valid, and keeps all that was finished.
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    step: Option<StepPath>,
    turn: Option<Turn>,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The step that failed, if it happened in a flow.
    pub fn step(&self) -> Option<&StepPath> {
        self.0.step.as_ref()
    }

    /// What the turn had produced: its messages, outputs and usage. `None` if none had begun.
    pub fn turn(&self) -> Option<&Turn> {
        self.0.turn.as_ref()
    }

    /// As [`Turn::decided_call`]. A decided call runs before any model is asked, so it may have run
    /// though its turn has failed.
    pub fn decided_call(&self, pending_id: &str) -> Option<&Call> {
        self.turn()?.decided_call(pending_id)
    }

    /// Names the step that failed, unless one inside it is named already.
    pub(super) fn at(mut self, step: &StepPath) -> Self {
        if self.0.step.is_none() {
            Arc::make_mut(&mut self.0).step = Some(step.clone());
        }
        self
    }

    /// Why the conversation cannot take a command.
    pub(super) fn input(reason: impl Into<String>) -> Self {
        ErrorKind::Input(reason.into()).into()
    }

    /// Why a saved conversation cannot be carried on.
    pub(super) fn saved_state(reason: String) -> Self {
        ErrorKind::SavedState(reason).into()
    }

    pub(crate) fn is_stop(&self) -> bool {
        matches!(self.kind(), ErrorKind::Stopped)
    }

    pub(crate) fn with_turn(mut self, turn: Turn) -> Self {
        Arc::make_mut(&mut self.0).turn = Some(turn);
        self
    }
}

/// The kinds of [`Error`].
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A model gave no usable reply.
    #[error(transparent)]
    Model(ModelError),
    /// A limit was reached.
    #[error("reached {limit}{}", after(path))]
    Limit {
        /// Which one.
        limit: Limit,
        /// The agents that the turn went through.
        path: Vec<String>,
    },
    /// The swarm has a cap on cost, and the model of this name has no price.
    #[error(
        "the model `{0}` has no price, which a cap on cost needs; \
         set one with `Model::price`, using `Price::FREE` if it costs nothing"
    )]
    Unpriced(String),
    /// A guard, instructions, a hook or a provider panicked.
    #[error("{source_code} panicked: {message}")]
    Panic {
        /// Which code.
        source_code: String,
        /// What it said.
        message: String,
    },
    /// An agent's function returned an error. The agent stays active, and `proceed` tries again.
    #[error("the instructions of `{agent}` failed: {cause}")]
    Instructions {
        /// Which agent.
        agent: String,
        /// The error that it returned, which no model reads.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// A tool's `approval` gave an error or timed out. Nothing ran, and `proceed` tries again.
    #[error("the `approval` of `{tool}` cannot be judged: {cause}")]
    Approval {
        /// Which tool.
        tool: String,
        /// Why, which no model reads.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// The sync tool of this name timed out, and its thread cannot be stopped.
    #[error("the tool `{0}` timed out, and may still be running")]
    ToolStillRunning(String),
    /// An agent gave no valid typed answer, though it was asked again twice.
    #[error("`{agent}` gave no valid output: {reason}")]
    InvalidOutput {
        /// Which agent.
        agent: String,
        /// What was wrong with its last try.
        reason: String,
    },
    /// A flow's tool step failed, was refused or was rejected.
    #[error("{0}")]
    Tool(ToolError),
    /// The tool of this name returned a jump inside a flow, which no step can leave.
    #[error("the tool `{0}` tried to jump out of the flow")]
    Jumped(String),
    /// A flow's step could not run or go on, or a condition could not read a value.
    #[error("{0}")]
    Step(String),
    /// A flow ran out of rounds before its `until` held.
    #[error("`until` still did not hold after {rounds} rounds")]
    RoundsExhausted {
        /// How many it ran.
        rounds: usize,
        /// The flow's result in the last round.
        last: Value,
    },
    /// A new message came while a flow's step was unfinished.
    #[error("the conversation moved on")]
    Abandoned,
    /// The application stopped the turn. `proceed` carries it on, and a new message closes it.
    #[error("the turn was stopped")]
    Stopped,
    /// A message came too late to steer its turn. Nothing was stored.
    #[error("the turn is over and cannot be steered; send the message instead")]
    RunEnded,
    /// A hook refused, for this reason.
    #[error("refused: {0}")]
    Refused(String),
    /// The conversation cannot take this message or task.
    #[error("{0}")]
    Input(String),
    /// `proceed` was called with nothing open.
    #[error("there is nothing to proceed with: the last turn is finished")]
    NothingOpen,
    /// The output of a paused or failed turn was asked for.
    #[error("there is no output yet: the turn is paused or has failed")]
    Unfinished,
    /// A message came while a call waits for approval.
    #[error("a call waits for approval: approve or reject each pending call, then proceed")]
    ApprovalPending,
    /// No call with this id waits for a decision.
    #[error("no call with the id `{0}` waits for a decision")]
    NotPending(String),
    /// A decision does not fit its call, for this reason. The call is still pending.
    #[error("the decision was not recorded: {0}")]
    InvalidDecision(String),
    /// A decision had no effect, because its call would no longer run as it was shown. The call is
    /// pending again, in the store too.
    #[error(
        "the decision has lapsed, as {cause}; the call waits again under the id `{pending_id}`"
    )]
    ListedAgain {
        /// The call's new id.
        pending_id: String,
        /// What has changed.
        cause: String,
    },
    /// The store has no conversation with this id, and none was started.
    #[error("there is no conversation with the id `{0}`")]
    NotFound(String),
    /// A saved state is damaged, newer than this build, or does not fit this swarm.
    #[error("cannot open the saved conversation: {0}")]
    SavedState(String),
    /// Another worker is running a turn of this stored conversation. Nothing was changed.
    #[error("another worker is running this conversation; try again shortly")]
    Busy,
    /// This stored conversation has changed or been deleted since it was opened.
    #[error("this conversation has changed since it was opened; open it again")]
    Conflict,
    /// A store could not be read or written.
    #[error("the store failed: {0}")]
    Store(Arc<dyn std::error::Error + Send + Sync>),
}

fn after(path: &[String]) -> String {
    if path.is_empty() { String::new() } else { format!(", after {}", path.join(" -> ")) }
}

impl ErrorKind {
    /// The failure without the details that are for the application alone.
    pub(super) fn for_model(&self) -> String {
        match self {
            Self::Model(_) => "its model request failed".into(),
            Self::Limit { .. } => "it reached a limit".into(),
            Self::RoundsExhausted { last, .. } => {
                format!("{self}. The last round gave: {}", File::readable(last.clone()))
            }
            other => other.for_record(),
        }
    }

    /// The failure as it is saved, which leaves a tool's hidden error out.
    pub(super) fn for_record(&self) -> String {
        match self {
            Self::Tool(error) => error.for_model(),
            Self::Instructions { agent, .. } => format!("the instructions of `{agent}` failed"),
            Self::Approval { tool, .. } => format!("the `approval` of `{tool}` cannot be judged"),
            other => other.to_string(),
        }
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Arc::new(Details { kind, step: None, turn: None }))
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        ErrorKind::Model(error).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step() {
            Some(step) => write!(f, "step `{step}` failed: {}", self.kind()),
            None => self.kind().fmt(f),
        }
    }
}

// `main` and `unwrap` print this form, so it is the message, and holds none of the conversation.
crate::impl_debug!(Error as Display);

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self.kind() {
            ErrorKind::Model(error) => Some(error),
            ErrorKind::Instructions { cause, .. }
            | ErrorKind::Approval { cause, .. }
            | ErrorKind::Store(cause) => Some(&**cause),
            ErrorKind::Tool(error) => error.hidden().map(|cause| cause as _),
            _ => None,
        }
    }
}
