//! The moves that only some applications make.

use swarm_core::Graph;

/// Something that your application lets people do, for [`Explorer::actions`](super::Explorer::actions).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Action {
    /// Approving a call with other arguments.
    Edit,
    /// `Conversation::notify`.
    Notify,
    /// `Conversation::hand_to`, to any agent.
    HandTo,
    /// Stopping a turn, while a model is asked or before a tool's result has been taken in.
    Stop,
    /// `Conversation::rewind`, to any message of the user's.
    Rewind,
    /// `Conversation::regenerate`.
    Regenerate,
}

impl Action {
    /// Every action.
    pub const ALL: &[Self] =
        &[Self::Edit, Self::Notify, Self::HandTo, Self::Stop, Self::Rewind, Self::Regenerate];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Notify => "notify",
            Self::HandTo => "hand_to",
            Self::Stop => "stop",
            Self::Rewind => "rewind",
            Self::Regenerate => "regenerate",
        }
    }

    /// Whether this swarm has anything that the action could be done to.
    pub(super) fn applies_to(self, graph: &Graph) -> bool {
        match self {
            Self::Edit => graph.tools().any(|tool| tool.approval),
            Self::Notify | Self::HandTo => graph.start.is_some(),
            Self::Stop | Self::Rewind | Self::Regenerate => true,
        }
    }
}

/// Lets [`Action::ALL`] be passed where a list of actions is.
impl From<&Action> for Action {
    fn from(action: &Action) -> Self {
        *action
    }
}
