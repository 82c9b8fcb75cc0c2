//! Which images and PDFs an API can be sent, and where they go.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use serde_json::Value;

use super::body::joined;
use super::{Attempt, Cached, Format, Workaround};
use crate::history::{Call, File, Message};
use crate::models::files::binary_files;
use crate::models::view::is_blank;
use crate::models::{Input, ModelError, ModelErrorKind, Request, Step};

/// The largest image that Anthropic takes, in base64.
const ANTHROPIC_IMAGE_BYTES: usize = 10 << 20;

impl Format {
    /// Why the API cannot take the file.
    fn objection(self, file: &File) -> Option<&'static str> {
        let (is_image, base64) = (file.is_image(), file.base64());
        Some(match self {
            Self::Ollama if !is_image => "does not take PDFs",
            Self::Ollama if base64.is_none() => "takes an image's bytes, but not its URL",
            Self::Chat(quirks) if !is_image && base64.is_none() && !quirks.openrouter => {
                "takes a PDF's bytes, but not its URL"
            }
            Self::Ollama | Self::Gemini if file.media_type == "image/gif" => {
                "does not take GIF images"
            }
            Self::Anthropic if is_image && base64?.len() > ANTHROPIC_IMAGE_BYTES => {
                "takes images of at most 10 MiB in base64"
            }
            _ => return None,
        })
    }

    /// Refuses the user's newest message if it cannot be sent whole.
    pub(super) fn check_newest_files(self, request: &Request<'_>) -> Result<(), ModelError> {
        let objection = request.newest_files().find_map(|file| self.objection(&file));
        let error = |why| ModelError::new(ModelErrorKind::Unsupported, format!("the API {why}"));
        objection.map(error).map_or(Ok(()), Err)
    }
}

/// How an API spells the parts of a message.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub text: fn(&str) -> Value,
    pub file: fn(&File) -> Value,
}

/// Which files of one message are sent. The model reads a note in place of the others.
#[derive(Clone, Copy)]
pub(super) struct Admitted {
    format: Format,
    pub is_withheld: bool,
}

impl Admitted {
    pub fn has(self, file: &File) -> bool {
        !self.is_withheld && self.format.objection(file).is_none()
    }

    pub fn part(self, file: &File, parts: Parts) -> Value {
        if self.has(file) { (parts.file)(file) } else { (parts.text)(file.note()) }
    }

    /// A result's text, with a note for each file that is not sent.
    pub fn result_text(self, call: &Call) -> Cow<'_, str> {
        let mut text = call.result_text();
        for file in call.result_files().filter(|file| !self.has(file)) {
            text.to_mut().extend(["\n\n", file.note()]);
        }
        text
    }

    /// The files of a result that are sent.
    pub fn result_files(self, call: &Call) -> impl Iterator<Item = &File> {
        call.result_files().filter(move |file| self.has(file))
    }

    /// A result as text, or as a list of parts if it has files to send.
    pub fn result(self, call: &Call, parts: Parts) -> Value {
        let (text, mut files) = (self.result_text(call), self.result_files(call).peekable());
        match files.peek() {
            None => text.into(),
            Some(_) => [(parts.text)(&text)].into_iter().chain(files.map(parts.file)).collect(),
        }
    }

    /// The files of a step's results as the parts of a user's message, for an API whose results
    /// cannot hold them.
    pub fn after_results(self, step: &Step<'_>, parts: Parts) -> Vec<Value> {
        let mut all = Vec::new();
        for call in step.calls().iter().filter(|call| self.result_files(call).next().is_some()) {
            let name = super::legal::name(call);
            all.push((parts.text)(&format!("[Attached files from the result of {name}]")));
            all.extend(self.result_files(call).map(parts.file));
        }
        all
    }
}

/// The name that OpenAI requires for a PDF's bytes.
pub(super) fn pdf_name(file: &File) -> String {
    match file.name.as_deref().unwrap_or("document") {
        name if name.ends_with(".pdf") => name.into(),
        name => format!("{name}.pdf"),
    }
}

impl Attempt<'_> {
    pub(super) fn admitted(&self, message: &Arc<Message>) -> Admitted {
        let is_withheld = (self.uses(Workaround::NoOldFiles) || self.uses(Workaround::NoToolFiles))
            && binary_files(message).next().is_some()
            && self.withholds(message);
        Admitted { format: self.target.format, is_withheld }
    }

    fn withholds(&self, message: &Arc<Message>) -> bool {
        let position = self.request.messages.iter().rposition(|it| Arc::ptr_eq(it, message));
        match position.cmp(&self.request.newest_of_user()) {
            Ordering::Less => self.uses(Workaround::NoOldFiles),
            Ordering::Equal => false,
            Ordering::Greater => self.uses(Workaround::NoToolFiles),
        }
    }

    /// An input as content parts, with commas between them.
    pub(super) fn parts<'a>(&self, input: &Input<'a>, parts: Parts) -> &'a [u8] {
        let admitted = self.admitted(input.message);
        let flags = [input.attributed, admitted.is_withheld];
        self.target.cached(input.message, Cached::Parts, flags, || {
            let text = input.text();
            let files = input.files().map(|file| admitted.part(&file, parts));
            joined((!is_blank(&text)).then(|| (parts.text)(&text)).into_iter().chain(files))
        })
    }
}
