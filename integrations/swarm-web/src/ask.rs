//! All that is taken from a posted body, whichever protocol it is in.

use serde::{Deserialize, Deserializer, de};

use swarm_core::{File, UserMessage};

use crate::Limits;
use crate::problem::{Code, Problem};

const MAX_ID_BYTES: usize = 256;
const MAX_ITEMS: usize = 50_000;
/// How many of a request's newest decisions and results are read. Calls beyond those stay pending.
pub(crate) const MAX_ANSWERS: usize = 256;

/// A posted list. Each item takes many times its size once it is parsed, so their number is limited.
pub(crate) struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for List<T> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a list of at most {MAX_ITEMS} items")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            if self.0.len() == MAX_ITEMS {
                return Err(de::Error::invalid_length(MAX_ITEMS + 1, &self));
            }
            self.0.push(item);
        }
        Ok(self)
    }
}

pub(crate) struct Ask {
    pub chat: String,
    /// The same in each copy of a request that is sent twice.
    pub key: Option<String>,
    pub action: Option<Action>,
    /// The client takes its message for the last one, and must not regenerate an earlier one.
    pub expects_last: bool,
    /// Which of the message's answers the client asks to replace, counted from 0, if it says.
    pub replaces: Option<usize>,
    /// The user's message, if the posted history ends in one.
    pub message: Option<Posted>,
    pub answers: Vec<Answer>,
}

/// What a client can ask for beside a new message.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Edit,
    Regenerate,
    Proceed,
}

pub(crate) struct Posted {
    pub id: String,
    pub texts: Vec<String>,
    pub files: Vec<Upload>,
}

pub(crate) struct Upload {
    pub url: String,
    pub media_type: Option<String>,
    pub name: Option<String>,
}

pub(crate) enum Answer {
    /// A decision on the listing with this id.
    Approval { id: String, approved: bool, reason: Option<String> },
    /// The result of a front-end tool, or why it failed. One for a call that does not wait is just
    /// a part of the posted history.
    Output { call_id: String, output: Output },
}

/// It is read only if its call waits, since a client goes on posting one that was refused.
pub(crate) enum Output {
    Json(String),
    /// JSON, unless the tool returns text.
    Text(String),
    Failure(String),
    Unreadable,
}

pub(crate) fn check_id(what: &str, id: &str) -> Result<(), Problem> {
    if id.is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        let rule = format!("1 to {MAX_ID_BYTES} bytes, and no control characters");
        return Err(Code::Malformed.because(format!("{what} must have {rule}.")));
    }
    Ok(())
}

pub(crate) fn check_length(text: &str, limits: &Limits) -> Result<(), Problem> {
    let most = limits.message_characters;
    if text.chars().nth(most).is_some() {
        return Err(Code::TooLarge.because(format!("A message can have {most} characters.")));
    }
    Ok(())
}

impl Posted {
    pub fn unreadable() -> Problem {
        Code::Refused.because("A message can hold only text, images, PDFs and text files.")
    }

    pub fn text(&self) -> String {
        self.texts.join("\n\n")
    }

    pub fn read(&self, limits: &Limits, takes_links: bool) -> Result<UserMessage, Problem> {
        check_id("A message's id", &self.id)?;
        let mut message = UserMessage::new(self.text()).client_id(&*self.id);
        check_length(&message.text, limits)?;
        if message.text.trim().is_empty() && self.files.is_empty() {
            return Err(Code::Refused.because("The message is empty."));
        }
        let Limits { files, file_bytes, .. } = *limits;
        if self.files.len() > files {
            return Err(Code::TooLarge.because(format!("A message can have {files} files.")));
        }
        let mut bytes = 0;
        for upload in &self.files {
            let file = upload.read(takes_links)?;
            bytes +=
                file.base64().map_or(file.url.len(), |it| it.trim_end_matches('=').len() * 3 / 4);
            if bytes > file_bytes {
                let text = format!("The files of a message can have {file_bytes} bytes together.");
                return Err(Code::TooLarge.because(text));
            }
            message.files.push(file);
        }
        Ok(message)
    }
}

impl Upload {
    fn read(&self, takes_links: bool) -> Result<File, Problem> {
        let file = match (self.url.starts_with("data:"), &self.media_type) {
            (false, _) if !takes_links => {
                return Err(Code::Refused.because("A file must be sent as data, not as a link."));
            }
            (false, Some(media_type)) => File::link(&self.url, media_type),
            _ => File::from_url(&self.url),
        };
        let refusal = |error| Code::Refused.because(format!("A file cannot be used: {error}."));
        Ok(file.map_err(refusal)?.named(self.name.as_deref().unwrap_or_default()))
    }
}
