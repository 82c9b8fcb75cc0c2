//! A reply while it is being read.

use super::failure;
use super::json::{MAX_ELEMENTS, check_elements, elements};
use crate::history::{ProviderState, Usage};
use crate::models::{Delta, ModelError, ModelErrorKind, Reply, Request};

/// The limit on a body, on one event of a stream, and on all that is kept from a stream.
pub(crate) const MAX_REPLY_BYTES: usize = 16 << 20;
/// The limit on the calls and blocks of one reply.
const MAX_PARTS: usize = 4096;
/// How much of a stream's unreadable text is kept for the error.
const MAX_SKIPPED_BYTES: usize = 8 << 10;

/// Reads one format's responses.
pub(crate) trait Decoder: Send {
    /// Takes the data of one server-sent event.
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), ModelError>;
    /// Takes a body that is not a stream.
    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), ModelError>;
    /// Completes the draft's reply when the body has ended, or says why there is none.
    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError>;
}

pub(crate) struct Draft<'a> {
    pub request: &'a Request<'a>,
    /// Its usage is kept up to date, since a failure reports that too.
    pub reply: Reply,
    /// Whether the stream's last event has come.
    pub ended: bool,
    /// Set when the API wants the request again, with this token, to write the rest.
    pub continuation: Option<String>,
    pub(super) origin: &'a str,
    /// What came before this reply, where its reasoning is valid after nothing else.
    pub(super) prefix: Option<u64>,
    /// The text that the caller has seen.
    shown: String,
    /// What the stream held that was neither an event of this format nor a keep-alive.
    pub(super) skipped: String,
    /// The bytes of content so far.
    pub kept: usize,
    kept_elements: usize,
}

impl<'a> Draft<'a> {
    pub fn new(attempt: &super::Attempt<'a>) -> Self {
        Self {
            request: attempt.request,
            reply: Reply::default(),
            shown: String::new(),
            ended: false,
            continuation: None,
            origin: &attempt.target.origin,
            prefix: None,
            skipped: String::new(),
            kept: 0,
            kept_elements: 0,
        }
    }

    pub fn show(&mut self, text: &str) {
        if !text.is_empty() && self.request.on_delta.is_some() {
            self.shown.push_str(text);
            self.request.emit(Delta::Text(text));
        }
    }

    pub fn take_back(&mut self) {
        if !std::mem::take(&mut self.shown).is_empty() {
            self.request.emit(Delta::Restart);
        }
    }

    /// The finished reply, whose usage also counts what failed attempts `spent`.
    /// Whatever the deltas were, the caller ends up having seen exactly its text.
    pub fn into_reply(mut self, spent: Usage) -> Reply {
        if !self.reply.text.starts_with(&self.shown) {
            self.take_back();
        }
        let unseen = &self.reply.text[self.shown.len()..];
        if !unseen.is_empty() {
            self.request.emit(Delta::Text(unseen));
        }
        self.reply.usage += spent;
        self.reply
    }

    /// Counts bytes that the decoder holds on to.
    pub(super) fn keep(&mut self, bytes: usize) -> Result<(), ModelError> {
        self.kept += bytes;
        if self.kept > MAX_REPLY_BYTES { Err(too_large(MAX_REPLY_BYTES)) } else { Ok(()) }
    }

    /// Counts JSON that the decoder holds on to in parsed form.
    pub(super) fn keep_json(&mut self, json: &str) -> Result<(), ModelError> {
        self.keep(json.len())?;
        if self.kept > MAX_ELEMENTS {
            self.kept_elements += elements(json);
        }
        check_elements(self.kept_elements)
    }

    /// Notes text in a stream that is no event, and fails if it is an error.
    pub fn skip(&mut self, text: &str) -> Result<(), ModelError> {
        let room = MAX_SKIPPED_BYTES.saturating_sub(self.skipped.len());
        // A short line within an error that spans several can look like a keep-alive.
        if room == 0 || self.skipped.is_empty() && is_keep_alive(text) {
            return Ok(());
        }
        self.skipped.extend([&text[..text.floor_char_boundary(room)], " "]);
        failure::stray(text).or_else(|| failure::stray(&self.skipped)).map_or(Ok(()), Err)
    }

    /// The error for a stream without a proper end, with what came instead.
    pub(super) fn cut(&self) -> ModelError {
        let mut error = failure::cut();
        if !self.skipped.is_empty() {
            error.0.message.extend(["; the server sent: ", self.skipped.trim_end()]);
        }
        error
    }

    pub(super) fn set_state(&mut self, data: String) {
        let origin = match self.prefix {
            Some(prefix) => bound_origin(self.origin, prefix),
            None => self.origin.to_owned(),
        };
        self.reply.provider_state = Some(ProviderState { origin, data });
    }
}

/// Such as `ping`, `[KEEP-ALIVE]`, `{}` or `{"type":"heartbeat"}`.
fn is_keep_alive(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    let first = words.find(|word| !["", "type", "event", "object"].contains(word));
    let known = ["ping", "pong", "keep", "keepalive", "heartbeat"];
    first.is_none_or(|first| known.iter().any(|word| word.eq_ignore_ascii_case(first)))
}

pub(super) fn bound_origin(origin: &str, prefix: u64) -> String {
    format!("{origin}#{prefix:016x}")
}

pub(super) fn add_part<T>(parts: &mut Vec<T>, part: T) -> Result<(), ModelError> {
    if parts.len() == MAX_PARTS {
        let why = format!("the reply has more than {MAX_PARTS} calls or parts");
        return Err(ModelError::new(ModelErrorKind::TooLarge, why));
    }
    parts.push(part);
    Ok(())
}

pub(crate) fn too_large(limit: usize) -> ModelError {
    let why = format!("the response is larger than {} MiB", limit >> 20);
    ModelError::new(ModelErrorKind::TooLarge, why)
}
