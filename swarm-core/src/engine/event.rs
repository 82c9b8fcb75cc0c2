//! What a streamed turn reports as it runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{PendingCall, Place, StepPath, StepRecord, Turn};
use crate::history::{Call, CallKind, Message, MessageId, StepId, Transfer, Usage};
use crate::tools::ToolError;

/// Something that happened in a turn.
///
/// It serialises with its kind as `type` and `data`, and without the cause of a tool's error or the
/// text of a panic.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Whose event it is: an agent, or a step with the flows around it.
    pub path: StepPath,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
    /// The run of the step or flow at `path`. `None` outside flows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_id: Option<StepId>,
    /// The reply that the event belongs to, by the id that it has or will have in the history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message_id: Option<MessageId>,
    /// What the call is for, in an event about a call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_kind: Option<CallKind>,
}

impl Event {
    pub(crate) fn new(path: StepPath, kind: EventKind) -> Self {
        Self { path, kind, step_id: None, message_id: None, call_kind: None }
    }

    pub(super) fn at(place: Place<'_>, kind: EventKind) -> Self {
        Self { step_id: place.step, ..Self::new(place.path.clone(), kind) }
    }

    pub(super) fn about(self, message: MessageId) -> Self {
        Self { message_id: Some(message), ..self }
    }

    /// The name of the agent or step. For a transfer, that of the sender.
    pub fn agent(&self) -> &str {
        self.path.name()
    }

    /// Whether it comes from a step of a flow, whose text is not addressed to the user.
    pub fn in_flow(&self) -> bool {
        self.path.is_in_flow()
    }
}

/// The kinds of [`Event`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A model has begun a reply. Its pieces follow, and then one `MessageFinished`.
    MessageStarted,
    /// More of a reply's reasoning, which is no part of the answer.
    Reasoning(String),
    /// More of a reply's text.
    Text(String),
    /// A model has begun to write a call. `Call` follows once the reply is whole.
    CallStarted {
        /// The id that the call will have in the history.
        id: String,
        /// What it calls.
        name: String,
    },
    /// More of a call's arguments, as the model writes them. See
    /// [`PartialAnswer`](crate::PartialAnswer).
    Arguments {
        /// The id of the call.
        id: Arc<str>,
        /// The next piece of their JSON.
        text: String,
    },
    /// The reply's reasoning, text and calls so far are void, and it starts again under the same
    /// id.
    Restart,
    /// A reply has no more pieces.
    MessageFinished {
        /// False if the request failed or was stopped, or if the reply has no text and no calls.
        complete: bool,
    },
    /// A summary now stands for the start of the history in requests.
    Compacted {
        /// How many of the history's messages it stands for.
        messages: usize,
    },
    /// Some messages do not fit the model, which is now shown them shortened and marked so.
    Shortened {
        /// Their ids.
        messages: Vec<MessageId>,
        /// About how much of each is shown. Zero for one that a summary has had to leave out.
        bytes: usize,
    },
    /// A model request has ended, at this cost.
    Usage(Usage),
    /// A model or a flow has made a call.
    Call {
        /// The id that its result will have.
        id: String,
        /// What it calls.
        name: String,
        /// The text of a JSON object.
        arguments: String,
    },
    /// A running tool has reported through its [`ToolProgress`](crate::ToolProgress).
    Progress {
        /// The id of the call.
        id: String,
        /// What the tool said. No model reads it, and the history does not keep it.
        text: String,
    },
    /// A call has its result.
    Result {
        /// The call, with what the model reads.
        call: Box<Call>,
        /// Why its tool or flow failed, including what the model is not told. Not serialised.
        #[serde(skip)]
        error: Option<ToolError>,
    },
    /// A tool or a hook has panicked, which counts as its failure or refusal. The turn goes on.
    Panic {
        /// Which code.
        source_code: String,
        /// What it said. No model is told this, and it is not serialised.
        #[serde(skip)]
        message: String,
    },
    /// A call waits for a person.
    ApprovalNeeded(PendingCall),
    /// A message or a notice that steers the turn has joined the history, for this agent to read.
    Steered(Arc<Message>),
    /// Another agent has taken over.
    Transfer(Transfer),
    /// A flow or one of its steps has begun.
    StepStarted,
    /// A flow or one of its steps has finished or failed.
    StepFinished(Arc<StepRecord>),
    /// The last event of a turn that did not fail.
    Finished(Box<Turn>),
}
