//! One entry of the history: a person's message, or a reply with all of its results.

use serde::{Deserialize, Serialize};

use super::{Call, File, Image, Memo, MessageId, Timestamp, Usage};

/// The author of the user's messages.
pub(crate) const USER: &str = "user";
/// The author of what a flow tells one of its steps.
pub(crate) const FLOW: &str = "(flow)";
/// The name of the manager of `then auto` in requests, events and usage.
pub(crate) const MANAGER: &str = "(manager)";

/// What somebody said, with any calls that they made and the results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Unique across conversations.
    pub id: MessageId,
    /// The id that the user's client gave it, if the application has passed one on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_id: Option<Box<str>>,
    /// When it arrived.
    pub time: Timestamp,
    /// The kind of author.
    pub role: Role,
    /// The agent's or the person's name, `user`, or `(flow)` for what a flow tells a step.
    pub author: String,
    /// Empty in a reply that holds only calls.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The turn was stopped while this reply was being written, and the text is all that was shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// The images in a user's message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The files in a user's message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File>,
    /// The reasoning behind a reply, where the model shows it. It is no part of the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Box<str>>,
    /// The name of the model that wrote a reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Box<str>>,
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
    /// It stayed when a rewind took back the message that had led to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) outlasted_rewind: bool,
    #[serde(skip)]
    pub(crate) encoded: Memo,
}

impl Message {
    /// A message of text alone, with the nil id and time zero. A conversation stamps its own.
    pub fn new(role: Role, author: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            id: MessageId::default(),
            client_id: None,
            time: Timestamp::default(),
            role,
            author: author.into(),
            text: text.into(),
            unfinished: false,
            images: Vec::new(),
            files: Vec::new(),
            reasoning: None,
            model: None,
            calls: Vec::new(),
            usage: Usage::default(),
            asked: None,
            provider_state: None,
            outlasted_rewind: false,
            encoded: Memo::default(),
        }
    }
}

/// The kind of a message's author.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The user whom the swarm serves. Inside a flow, also a step's brief.
    User,
    /// An agent.
    Agent,
    /// A person whom the application brought in, such as a member of staff.
    Person,
    /// The application itself, telling the agents of something that has happened.
    Notice,
}

/// Reasoning and signatures that only their issuer can read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderState {
    /// Who issued it. It is sent back to nobody else.
    pub origin: String,
    /// Its content, in a form of the provider's choosing.
    pub data: String,
}

/// What a user sends: text, with or without images and files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserMessage {
    /// The text.
    pub text: String,
    /// The images.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File>,
    /// The id that the user's client gave it. The history keeps it, and no model reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_id: Option<Box<str>>,
}

impl UserMessage {
    /// A message of text alone.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds an image.
    #[must_use]
    pub fn image(mut self, image: Image) -> Self {
        self.images.push(image);
        self
    }

    /// Adds a file.
    #[must_use]
    pub fn file(mut self, file: File) -> Self {
        self.files.push(file);
        self
    }

    /// Gives it the id by which a client knows it, so that a server can recognise it later.
    #[must_use]
    pub fn client_id(self, id: impl Into<Box<str>>) -> Self {
        Self { client_id: Some(id.into()), ..self }
    }

    /// Whether it has no image and no file.
    pub fn is_text_alone(&self) -> bool {
        self.images.is_empty() && self.files.is_empty()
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
