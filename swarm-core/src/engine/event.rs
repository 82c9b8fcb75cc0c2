//! What a streamed turn reports as it runs.

use std::sync::Arc;

use super::{PendingCall, Place, StepPath, StepRecord, Turn};
use crate::history::{Call, CallKind, MessageId, StepId, Transfer, Usage};
use crate::tools::ToolError;

/// Something that happened in a turn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// Whose event it is: an agent, or a step with the flows around it.
    pub path: StepPath,
    /// What happened.
    pub kind: EventKind,
    /// The run of the step or flow at `path`. `None` outside flows.
    pub step_id: Option<StepId>,
    /// The reply that the text, the usage or the call belongs to, by its id in the history.
    pub message_id: Option<MessageId>,
    /// What the call is for, in an event about a call.
    pub call_kind: Option<CallKind>,
}

impl Event {
    pub(crate) fn new(path: StepPath, kind: EventKind) -> Self {
        Self { path, kind, step_id: None, message_id: None, call_kind: None }
    }

    pub(super) fn at(place: Place<'_>, kind: EventKind) -> Self {
        Self { step_id: place.step, ..Self::new(place.path.clone(), kind) }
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
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// More of a reply's text.
    Text(String),
    /// This agent's unfinished text is void, because its request is being tried again.
    Restart,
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
    /// A call has its result.
    Result {
        /// The call, with what the model reads.
        call: Box<Call>,
        /// Why its tool or flow failed, including what the model is not told.
        error: Option<ToolError>,
    },
    /// A tool or a hook has panicked, which counts as its failure or refusal. The turn goes on.
    Panic {
        /// Which code.
        source_code: String,
        /// What it said. No model is told this.
        message: String,
    },
    /// A call waits for a person.
    ApprovalNeeded(PendingCall),
    /// Another agent has taken over.
    Transfer(Transfer),
    /// A flow or one of its steps has begun.
    StepStarted,
    /// A flow or one of its steps has finished or failed.
    StepFinished(Arc<StepRecord>),
    /// The last event of a turn that did not fail.
    Finished(Box<Turn>),
}
