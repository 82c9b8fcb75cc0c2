//! What a streamed turn reports as it runs.

use std::sync::Arc;

use super::{PendingCall, StepPath, StepRecord, Turn};
use crate::history::{Call, Transfer, Usage};
use crate::tools::ToolError;

/// Something that happened in a turn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// Whose event it is: an agent, or a step with the flows around it.
    pub path: StepPath,
    /// What happened.
    pub kind: EventKind,
}

impl Event {
    pub(crate) fn new(path: StepPath, kind: EventKind) -> Self {
        Self { path, kind }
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

impl EventKind {
    pub(super) fn call(call: &Call) -> Self {
        Self::Call {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: call.arguments.clone(),
        }
    }
}
