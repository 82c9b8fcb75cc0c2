//! The append-only record of a conversation.

mod image;
mod memo;
mod message;
mod stamp;
mod usage;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use image::{Image, ImageError};
pub(crate) use memo::Memo;
pub use message::{Call, CallKind, CallStatus, Change, Message, ProviderState, Role, UserMessage};
pub(crate) use message::{FLOW, USER};
pub use stamp::{MessageId, Timestamp};
pub use usage::Usage;

/// Every message and transfer so far, oldest first. Cheap to clone.
///
/// A reply joins the history only when each of its calls has a result, so any prefix is valid.
/// Tools and agents can take `&History` as a dependency, and guards read it as `history`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Log")]
pub struct History(Arc<Log>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Log {
    messages: Vec<Arc<Message>>,
    transfers: Vec<Transfer>,
    /// A hash of each call's id, so that a new id is checked without a visit to every message.
    #[serde(skip)]
    call_marks: Vec<u32>,
}

fn mark(id: &str) -> u32 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(id) as u32
}

impl History {
    /// The messages.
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

    pub(crate) fn call_count(&self) -> usize {
        self.0.call_marks.len()
    }

    pub(crate) fn has_call(&self, id: &str) -> bool {
        self.0.call_marks.contains(&mark(id)) && self.calls().any(|call| call.id == id)
    }

    pub(crate) fn push(&mut self, message: impl Into<Arc<Message>>) {
        let (log, message) = (Arc::make_mut(&mut self.0), message.into());
        log.call_marks.extend(message.calls.iter().map(|call| mark(&call.id)));
        log.messages.push(message);
    }

    pub(crate) fn push_transfer(&mut self, transfer: Transfer) {
        Arc::make_mut(&mut self.0).transfers.push(transfer);
    }
}

impl From<Log> for History {
    fn from(Log { messages, transfers, .. }: Log) -> Self {
        let mut history = Self(Arc::new(Log { transfers, ..Log::default() }));
        messages.into_iter().for_each(|message| history.push(message));
        history
    }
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
    /// The active agent's instructions failed on its payload, so it yielded to the start agent.
    Recovery,
    /// A handoff limit was reached.
    Escalation,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
