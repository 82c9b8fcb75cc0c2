//! A reply while it is being read.

use serde::de::IgnoredAny;

use super::json::{MAX_ELEMENTS, check_elements, elements};
use super::layout::PARAGRAPH_BREAK;
use super::ollama::ContextSize;
use super::{classify, failure};
use crate::history::ProviderState;
use crate::models::view::is_blank;
use crate::models::{Delta, ModelError, ModelErrorKind, Reply, Request};

/// The limit on a body, on one event of a stream, and on all that is kept from a stream.
pub(crate) const MAX_REPLY_BYTES: usize = 16 << 20;
/// The limit on the calls and blocks of one reply.
const MAX_PARTS: usize = 4096;
/// How much of a stream's unreadable text is kept for the error.
const MAX_SKIPPED_BYTES: usize = 8 << 10;
const MAX_MODEL_NAME_BYTES: usize = 256;

/// Reads one format's responses.
pub(crate) trait Decoder: Send {
    /// Takes the data of one event of a stream.
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), ModelError>;
    /// Takes a body that is not a stream.
    fn whole(&mut self, body: &str, draft: &mut Draft<'_>) -> Result<(), ModelError>;
    /// Completes the draft's reply when the body has ended, or says why there is none.
    fn finish(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError>;
    /// Whether a stream is lines of JSON rather than server-sent events.
    fn streams_json_lines(&self) -> bool {
        false
    }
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
    /// The fingerprint of the request, for an API that binds reasoning to what preceded it.
    pub(super) prefix: Option<u64>,
    /// The context size that Ollama was asked for, unless the application chose it.
    pub(super) context: Option<ContextSize>,
    /// What the stream held that was neither an event of this format nor a keep-alive.
    pub(super) skipped: String,
    /// Why the model declined, from the moment when a response says so.
    pub(super) refusal: Option<String>,
    /// Whether a part of the reply may have been among the skipped text.
    damaged: bool,
    /// The field and the paragraph of the reasoning that was shown last.
    shown_reasoning: Option<(&'static str, u64)>,
    /// The bytes of content so far.
    kept: usize,
    kept_elements: usize,
}

impl<'a> Draft<'a> {
    pub fn new(attempt: &super::Attempt<'a>) -> Self {
        Self {
            request: attempt.request,
            reply: Reply::default(),
            context: None,
            damaged: false,
            ended: false,
            continuation: None,
            origin: &attempt.target.origin,
            prefix: None,
            skipped: String::new(),
            refusal: None,
            shown_reasoning: None,
            kept: 0,
            kept_elements: 0,
        }
    }

    pub(super) fn show(&self, text: &str) {
        self.request.emit(Delta::Text(text));
    }

    /// Servers give the same reasoning in several fields, so only the first to have any is shown.
    pub(super) fn show_reasoning(&mut self, field: &'static str, paragraph: u64, text: &str) {
        if text.is_empty() {
            return;
        }
        let (first_field, last_paragraph) = self.shown_reasoning.get_or_insert((field, paragraph));
        if *first_field == field {
            if std::mem::replace(last_paragraph, paragraph) != paragraph {
                self.request.emit(Delta::Reasoning(PARAGRAPH_BREAK));
            }
            self.request.emit(Delta::Reasoning(text));
        }
    }

    pub(super) fn show_call(&self, index: usize, id: &str, name: &str) {
        self.request.emit(Delta::Call { index, id, name });
    }

    pub(super) fn show_arguments(&self, index: usize, text: &str) {
        self.request.emit(Delta::Arguments { index, text });
    }

    pub fn report_progress(&self) {
        if self.kept > 0 {
            self.request.report_progress(self.reply.usage);
        }
    }

    /// Takes the first name that the server gives for the model.
    pub(super) fn set_model(&mut self, name: &str) {
        if self.reply.model.is_none() && (1..=MAX_MODEL_NAME_BYTES).contains(&name.len()) {
            self.reply.model = Some(name.to_owned());
        }
    }

    /// Adds a paragraph to the reply's readable reasoning.
    pub(super) fn add_reasoning(&mut self, text: &str) {
        match &mut self.reply.reasoning {
            _ if is_blank(text) => {}
            Some(reasoning) => reasoning.extend([PARAGRAPH_BREAK, text.trim()]),
            None => self.reply.reasoning = Some(text.trim().to_owned()),
        }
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

    /// Takes text in a stream that is no event. Unless it is a keep-alive, the reply is lost, but
    /// reading goes on, since the text may be the first line of an error.
    pub fn unreadable(&mut self, text: &str) -> Result<(), ModelError> {
        self.damaged |= !is_keep_alive(text);
        self.unknown_event(text)
    }

    /// Takes an event that the format does not define, and fails if it is an error.
    pub(super) fn unknown_event(&mut self, text: &str) -> Result<(), ModelError> {
        self.damaged |= holds_content(text);
        let room = MAX_SKIPPED_BYTES.saturating_sub(self.skipped.len());
        if room == 0 || !self.damaged && is_keep_alive(text) {
            return Ok(());
        }
        self.skipped.extend([&text[..text.floor_char_boundary(room)], " "]);
        let error = classify::between_events(text);
        error.or_else(|| classify::between_events(&self.skipped)).map_or(Ok(()), Err)
    }

    pub fn check_undamaged(&self) -> Result<(), ModelError> {
        if self.damaged { Err(failure::damaged(&self.skipped)) } else { Ok(()) }
    }

    /// Adds a piece of a refusal's text.
    pub(super) fn refuse(&mut self, more: &str) -> Result<(), ModelError> {
        self.keep(more.len())?;
        if !more.is_empty() {
            self.refusal.get_or_insert_default().push_str(more);
        }
        Ok(())
    }

    /// A refusal outranks any later failure, which would be retried or reach a fallback.
    pub fn check_unrefused(&self) -> Result<(), ModelError> {
        self.refusal.as_deref().map_or(Ok(()), |reason| Err(failure::refusal(reason)))
    }

    /// The error for a stream without a proper end, with what came instead.
    pub(super) fn cut(&self) -> ModelError {
        let mut error = failure::cut();
        if !self.skipped.is_empty() {
            error.0.message.extend(["; the server sent: ", self.skipped.trim_end()]);
        }
        error
    }

    /// Adds what only the format knows about a failed request.
    pub fn explain(&self, error: ModelError) -> ModelError {
        match self.context {
            Some(context) => context.explain(error),
            None => error,
        }
    }

    pub(super) fn set_state(&mut self, data: String) {
        let origin = match self.prefix {
            Some(prefix) => bound_origin(self.origin, prefix),
            None => self.origin.to_owned(),
        };
        self.reply.provider_state = Some(ProviderState { origin, data });
    }
}

/// Whether text that was not read as an event has a field in which events carry the reply.
fn holds_content(text: &str) -> bool {
    [r#""delta""#, r#""parts""#].iter().any(|field| text.contains(field))
}

/// An event whose start was lost can begin like a comment or a keep-alive. Some servers do put JSON
/// of their own in those, but whole.
pub(crate) fn is_tail_of_event(text: &str) -> bool {
    let json = &text[text.find('{').unwrap_or(0)..];
    text.contains('}') && (holds_content(json) || serde_json::from_str::<IgnoredAny>(json).is_err())
}

/// Such as `ping`, `[KEEP-ALIVE]`, `{}` or `{"type":"heartbeat"}`.
fn is_keep_alive(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    let first = words.find(|word| !["", "type", "event", "object"].contains(word));
    let known = ["ping", "pong", "keep", "keepalive", "heartbeat"];
    let is_known = |first: &str| known.iter().any(|word| word.eq_ignore_ascii_case(first));
    first.map_or(text == "{}", is_known) && !is_tail_of_event(text)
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
