//! One entry of the history: a person's message, or a reply with all of its results.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Image, Memo, MessageId, Timestamp, Usage};

/// The author of the user's messages.
pub(crate) const USER: &str = "user";
/// The author of what a flow tells one of its steps.
pub(crate) const FLOW: &str = "(flow)";

/// What somebody said, with any calls that they made and the results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Unique across conversations.
    pub id: MessageId,
    /// When it arrived.
    pub time: Timestamp,
    /// The kind of author.
    pub role: Role,
    /// The agent's or the person's name, `user`, or `(flow)` for what a flow tells a step.
    pub author: String,
    /// Empty in a reply that holds only calls.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The images in a user's message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The calls in an agent's reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// What the reply cost.
    #[serde(default, skip_serializing_if = "Usage::is_zero")]
    pub usage: Usage,
    /// When the model was asked for this reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<Timestamp>,
    /// What the provider needs back with this reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_state: Option<Box<ProviderState>>,
    #[serde(skip)]
    pub(crate) encoded: Memo,
}

impl Message {
    /// A message of text alone, with the nil id and time zero. A conversation stamps its own.
    pub fn new(role: Role, author: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            id: MessageId::default(),
            time: Timestamp::default(),
            role,
            author: author.into(),
            text: text.into(),
            images: Vec::new(),
            calls: Vec::new(),
            usage: Usage::default(),
            asked: None,
            provider_state: None,
            encoded: Memo::default(),
        }
    }
}

/// The kind of a message's author.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The user whom the swarm serves. Inside a flow, also a step's brief.
    User,
    /// An agent.
    Agent,
    /// A person whom the application brought in, such as a member of staff.
    Person,
}

/// A call that a model made, with its result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The model's id, or an invented one where that was missing or repeated. Unique in a history.
    pub id: String,
    /// The name that the model called, whether or not it exists.
    pub name: String,
    /// What that name stands for.
    #[serde(default)]
    pub kind: CallKind,
    /// Always the text of a JSON object: `{}` where the model sent anything else.
    pub arguments: String,
    /// What the model sent, where that was no JSON object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed_arguments: Option<String>,
    /// What the model reads back.
    pub result: String,
    /// How it ended.
    pub status: CallStatus,
    /// What a handoff that was taken tells its receiver. Untrusted model text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When its tool or flow started. `None` if nothing ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<Timestamp>,
    /// When it got its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<Timestamp>,
    /// What it changed in the context. Never shown to a model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
}

impl Call {
    /// A call with an empty, successful result.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into(), ..Self::default() }
    }
}

/// What a call is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallKind {
    /// It runs a tool. A call of a name that the agent does not have counts as one too.
    #[default]
    Tool,
    /// It hands the conversation to another agent.
    Handoff,
    /// It runs a flow as a nested chat.
    Flow,
    /// It gives the agent's typed answer.
    Answer,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// It ran and returned a value, or its handoff was taken.
    #[default]
    Ok,
    /// It ran and returned an error, or panicked.
    Failed,
    /// Its arguments did not fit the schema, so nothing ran.
    Invalid,
    /// The agent does not have it, or may not use it now, so nothing ran.
    Refused,
    /// A person declined to approve it.
    Rejected,
    /// It was passed over: for another transfer, an ending or a new message.
    NotRun,
    /// It ran, but its result was over the size limit and was dropped.
    TooLarge,
    /// It ran, but its result could not be written or read as JSON, and was dropped.
    Unreadable,
    /// It ran past its timeout, and its outcome is unknown.
    TimedOut,
    /// It had started when the turn was cut short, and its outcome is unknown.
    Interrupted,
}

impl CallStatus {
    /// Whether the model should read the result as an error.
    pub fn is_error(self) -> bool {
        self != Self::Ok
    }
}

/// One value of the context that a call changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// A JSON pointer into the saved context, such as `/cart/0`.
    pub path: String,
    /// `None` if the value was added.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub before: Option<Value>,
    /// `None` if the value was removed.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub after: Option<Value>,
}

/// Keeps a saved `null` apart from a missing field.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// Reasoning and signatures that only their issuer can read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderState {
    /// Who issued it. It is sent back to nobody else.
    pub origin: String,
    /// Its content, in a form of the provider's choosing.
    pub data: String,
}

/// What a user sends: text, with or without images.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserMessage {
    /// The text.
    pub text: String,
    /// The images.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl UserMessage {
    /// A message of text alone.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }

    /// Adds an image.
    #[must_use]
    pub fn image(mut self, image: Image) -> Self {
        self.images.push(image);
        self
    }
}

impl From<String> for UserMessage {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for UserMessage {
    fn from(text: &T) -> Self {
        Self::new(text.as_ref())
    }
}
