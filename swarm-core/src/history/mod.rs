//! The record of a conversation.

mod call;
mod change;
mod cost;
mod decision;
mod embedded;
mod file;
mod found;
mod heading;
mod image;
mod memo;
mod message;
mod money;
mod notice;
mod rewind;
mod shorten;
mod stamp;
mod transcript;
mod usage;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use call::OUTCOME_UNKNOWN;
pub use call::{Call, CallKind, CallStatus};
pub use change::Change;
pub use cost::{Charge, Cost, Costs};
pub use decision::{DecisionRecord, Verdict};
pub use file::{File, FileError};
pub(crate) use found::files_in;
pub(crate) use heading::{escape_headings, quote};
pub use image::{Image, ImageError};
pub(crate) use memo::Memo;
pub(crate) use message::{FLOW, MANAGER, USER};
pub use message::{Message, ProviderState, Role, UserMessage};
pub use money::{Money, ParseMoneyError};
pub(crate) use notice::APPLICATION;
pub use notice::Notice;
pub use rewind::Rewind;
pub(crate) use shorten::fair_share;
pub use stamp::{MessageId, StepId, Timestamp};
pub use transcript::{TranscriptError, parse_transcript};
pub use usage::Usage;

/// Every message and transfer so far, oldest first. Cheap to clone.
///
/// A reply joins the history only when each of its calls has a result, so any prefix is valid.
/// Tools and agents can take `&History` as a dependency, and guards read it as `history`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History(Arc<Log>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Log {
    messages: Vec<Arc<Message>>,
    transfers: Vec<Transfer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rewinds: Vec<Rewind>,
}

impl History {
    /// The messages, without any that a rewind took back.
    pub fn messages(&self) -> &[Arc<Message>] {
        &self.0.messages
    }

    /// Every change of speaker.
    pub fn transfers(&self) -> &[Transfer] {
        &self.0.transfers
    }

    /// The calls of all messages, in order.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.messages().iter().flat_map(|message| &message.calls)
    }

    /// The text of the user's newest message, or `""` before the first.
    pub fn last_user_text(&self) -> &str {
        let newest = self.messages().iter().rfind(|message| message.role == Role::User);
        newest.map_or("", |message| &message.text)
    }

    /// For upgrading messages that were saved in an earlier format, or under older names.
    pub(crate) fn messages_mut(&mut self) -> &mut [Arc<Message>] {
        &mut Arc::make_mut(&mut self.0).messages
    }

    pub(crate) fn transfers_mut(&mut self) -> &mut [Transfer] {
        &mut Arc::make_mut(&mut self.0).transfers
    }

    pub(crate) fn push(&mut self, message: impl Into<Arc<Message>>) {
        Arc::make_mut(&mut self.0).messages.push(message.into());
    }

    pub(crate) fn push_transfer(&mut self, transfer: Transfer) {
        Arc::make_mut(&mut self.0).transfers.push(transfer);
    }

    /// Forgets what a turn added, when the store has refused that turn.
    pub(crate) fn truncate(&mut self, messages: usize, transfers: usize) {
        let log = Arc::make_mut(&mut self.0);
        log.messages.truncate(messages);
        log.transfers.truncate(transfers);
    }
}

/// For `skip_serializing_if` on a count.
pub(crate) fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// One change of speaker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Transfer {
    /// Who had the conversation.
    pub from: String,
    /// Who got it.
    pub to: String,
    /// Which rule moved it.
    pub cause: Cause,
    /// What the sender told the receiver. Untrusted model text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// How many messages the history held at the time.
    pub position: usize,
    /// When it happened.
    pub time: Timestamp,
}

/// Why the speaker changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The model chose a `->` edge.
    Handoff,
    /// A tool returned a `Goto`.
    Jump,
    /// A `=>` edge held.
    Redirect,
    /// A `then` rule followed an answer.
    Then,
    /// The `auto` manager picked the speaker.
    Manager,
    /// The active agent's `requires` stopped holding, so it yielded to the start agent.
    Requires,
    /// The active agent's instructions failed on its payload or were too long with it, so it
    /// yielded to the start agent.
    Recovery,
    /// A handoff limit was reached.
    Escalation,
    /// The application chose the agent, with [`hand_to`](crate::Conversation::hand_to).
    Application,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
