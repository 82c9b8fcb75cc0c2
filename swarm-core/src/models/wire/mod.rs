//! The wire formats: a request into bytes, and a response into a reply. No I/O happens here.

mod anthropic;
mod body;
mod chat;
mod concession;
mod draft;
mod failure;
mod gemini;
mod images;
mod json;
mod layout;
mod legal;
mod options;
mod responses;
mod schema;
mod strict;
mod value;

use std::sync::Arc;

pub(super) use chat::Quirks;
pub(super) use concession::{Concession, Concessions};
pub(super) use draft::{Decoder, Draft, MAX_REPLY_BYTES, too_large};
pub(super) use failure::from_response;
pub(super) use json::parse;
pub(super) use legal::Fingerprint;

use super::{ModelError, Request, ToolSpec};
use crate::history::{Memo, Message};
use images::ImageRules;

/// One of the four protocols.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Chat(Quirks),
    Responses,
    Anthropic,
    Gemini,
}

/// The model that a request is written for.
pub(super) struct Target {
    pub format: Format,
    pub model: String,
    /// Marks the reasoning that this model issues.
    origin: String,
    origin_key: u64,
}

/// One try at a request.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub target: &'a Target,
    pub request: &'a Request<'a>,
    pub concessions: Concessions,
}

/// What keeps its own encodings.
trait Encoded: Sized {
    fn memo(&self) -> &Memo<Self>;
}

impl Encoded for Message {
    fn memo(&self) -> &Memo<Self> {
        &self.encoded
    }
}

impl Encoded for ToolSpec {
    fn memo(&self) -> &Memo<Self> {
        &self.encoded
    }
}

/// What a cached encoding is of.
#[derive(Clone, Copy)]
enum Cached {
    Text,
    Parts,
    Step,
    Tool,
    StrictCost,
}

impl Target {
    pub fn new(format: Format, model: String, origin: String) -> Self {
        let origin_key = Fingerprint::of(origin.as_bytes()).value();
        Self { format, model, origin, origin_key }
    }

    /// The encoding of `what` for this model. `flags` are all else that `encode` depends on.
    fn cached<'a>(
        &self,
        of: &'a Arc<impl Encoded>,
        what: Cached,
        flags: [bool; 2],
        encode: impl Fn() -> Vec<u8>,
    ) -> &'a [u8] {
        // Only a step depends on the model, through its reasoning and its ids.
        let owner = match (what, self.format) {
            (Cached::Step, _) => self.origin_key,
            (_, Format::Chat(quirks)) => u64::from(quirks.ollama),
            (_, Format::Responses) => 2,
            (_, Format::Anthropic) => 3,
            (_, Format::Gemini) => 4,
        };
        let flags = u64::from(flags[0]) << 1 | u64::from(flags[1]);
        of.memo().get(of, owner << 8 | (what as u64) << 2 | flags, &encode)
    }

    pub fn decoder(&self) -> Box<dyn Decoder> {
        match self.format {
            Format::Chat(_) => Box::<chat::Reader>::default(),
            Format::Responses => Box::<responses::Reader>::default(),
            Format::Anthropic => Box::<anthropic::Reader>::default(),
            Format::Gemini => Box::<gemini::Reader>::default(),
        }
    }

    fn image_rules(&self) -> ImageRules {
        let any = ImageRules { links: true, gif: true, max_base64: usize::MAX };
        match self.format {
            Format::Chat(quirks) => {
                ImageRules { links: !quirks.ollama, gif: !quirks.ollama, ..any }
            }
            Format::Responses => any,
            Format::Anthropic => ImageRules { max_base64: 10 << 20, ..any },
            Format::Gemini => ImageRules { gif: false, ..any },
        }
    }
}

impl Attempt<'_> {
    /// Whether to ask for a stream.
    pub fn streams(&self) -> bool {
        self.request.on_delta.is_some()
            || matches!(self.target.format, Format::Anthropic)
                && anthropic::must_stream(self.request.settings)
    }

    /// The API version to ask for, where that is a header.
    pub fn version_header(&self) -> Option<(&'static str, &'static str)> {
        matches!(self.target.format, Format::Anthropic)
            .then(|| ("anthropic-version", anthropic::version(self.request.settings)))
    }

    /// The request's body.
    pub fn encode(&self, draft: &mut Draft<'_>) -> Result<Vec<u8>, ModelError> {
        self.target.image_rules().check_newest(self.request)?;
        match self.target.format {
            Format::Chat(quirks) => chat::encode(self, quirks, draft),
            Format::Responses => responses::encode(self),
            Format::Anthropic => anthropic::encode(self, draft),
            Format::Gemini => gemini::encode(self, draft.continuation.take()),
        }
    }

    /// Whether the two would send different bodies.
    fn differs_from(&self, other: &Self) -> bool {
        let body = |attempt: &Self| attempt.encode(&mut Draft::new(attempt)).ok();
        body(self) != body(other)
    }

    fn concedes(&self, concession: Concession) -> bool {
        self.concessions.contains(concession)
    }

    fn strict(&self, by_default: bool) -> bool {
        !self.concedes(Concession::NoStrictTools)
            && self.request.settings.strict_tools.unwrap_or(by_default)
    }
}
