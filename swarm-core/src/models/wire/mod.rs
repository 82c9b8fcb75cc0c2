//! The wire formats: a request into bytes, and a response into a reply. No I/O happens here.

mod anthropic;
mod body;
mod breakpoints;
mod cached;
mod chat;
mod classify;
mod draft;
mod failure;
mod files;
mod gemini;
mod json;
mod layout;
mod legal;
mod markup;
mod ollama;
mod options;
mod responses;
mod schema;
mod strict;
mod value;
mod version;
mod workaround;

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub(super) use chat::Quirks;
pub(super) use classify::from_text;
pub(super) use draft::{Decoder, Draft, MAX_REPLY_BYTES, is_tail_of_event, too_large};
pub(super) use failure::damaged;
pub(super) use json::parse;
pub(super) use legal::Fingerprint;

use super::{ModelError, Request};
use cached::Cached;
use workaround::{Workaround, Workarounds};

/// The form of an API's requests and responses.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Chat(Quirks),
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

/// The model that a request is written for.
pub(super) struct Target {
    pub format: Format,
    pub model: String,
    /// Marks the reasoning that this model issues.
    origin: String,
    /// A hash of `origin`.
    origin_key: u64,
    /// Whether it shares instructions between conversations only up to a marked point, as GPT
    /// does from 5.6.
    needs_cache_breakpoint: bool,
    /// The [`Workarounds`] that the server has turned out to need in every request.
    learned: AtomicU8,
}

/// A request, with the changes that earlier failures have shown it to need.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub target: &'a Target,
    pub request: &'a Request<'a>,
    workarounds: Workarounds,
    /// Those of the workarounds that later requests get too, if this one succeeds.
    permanent: Workarounds,
    /// For Ollama, the context size that an earlier attempt has shown to be necessary.
    least_context: u64,
}

impl Target {
    pub fn new(format: Format, model: String, origin: String) -> Self {
        let origin_key = Fingerprint::of(origin.as_bytes()).value();
        let needs_cache_breakpoint = version::of(&model, "gpt-") >= Some((5, 6));
        let learned = AtomicU8::new(0);
        Self { format, model, origin, origin_key, needs_cache_breakpoint, learned }
    }

    pub fn decoder(&self) -> Box<dyn Decoder> {
        match self.format {
            Format::Chat(_) => Box::<chat::Reader>::default(),
            Format::Responses => Box::<responses::Reader>::default(),
            Format::Anthropic => Box::<anthropic::Reader>::default(),
            Format::Gemini => Box::<gemini::Reader>::default(),
            Format::Ollama => Box::<ollama::Reader>::default(),
        }
    }

    /// Whether to ask for a stream.
    pub fn streams(&self, request: &Request<'_>) -> bool {
        request.on_delta.is_some()
            || matches!(self.format, Format::Anthropic)
                && anthropic::must_stream(&self.model, request.settings)
    }
}

impl<'a> Attempt<'a> {
    pub fn new(target: &'a Target, request: &'a Request<'a>) -> Self {
        let workarounds = Workarounds(target.learned.load(Relaxed));
        Self { target, request, workarounds, permanent: Workarounds::default(), least_context: 0 }
    }

    pub fn streams(&self) -> bool {
        self.target.streams(self.request)
    }

    /// Changes the request to a form that may avoid the error, and says whether there was one.
    pub fn adapt_to(&mut self, error: &ModelError, draft: &Draft<'_>) -> bool {
        if let Some(size) = draft.context.and_then(|it| it.larger_after(error, draft.reply.usage)) {
            tracing::warn!(size, "asking again with a larger context");
            self.least_context = size;
            return true;
        }
        let Some((workaround, permanent)) = self.workaround_for(error) else { return false };
        tracing::warn!(?workaround, "asking again in another form");
        self.workarounds = self.workarounds.with(workaround);
        // A workaround whose complaint has come back was not what the server needed.
        self.permanent = self.permanent.unrelated_to(error);
        if permanent {
            self.permanent = self.permanent.with(workaround);
        }
        true
    }

    /// Keeps what made this attempt succeed, for later requests.
    pub fn remember(&self, draft: &Draft<'_>) {
        if self.permanent.0 != 0 {
            self.target.learned.fetch_or(self.permanent.0, Relaxed);
        }
        if let Some(context) = draft.context {
            context.remember(&self.target.origin);
        }
    }

    /// The API version to ask for, where that is a header.
    pub fn version_header(&self) -> Option<(&'static str, &'static str)> {
        matches!(self.target.format, Format::Anthropic)
            .then(|| ("anthropic-version", anthropic::version(self.request.settings)))
    }

    /// The request's body.
    pub fn encode(&self, draft: &mut Draft<'_>) -> Result<Vec<u8>, ModelError> {
        self.target.format.check_newest_files(self.request)?;
        match self.target.format {
            Format::Chat(quirks) => chat::encode(self, quirks, draft),
            Format::Responses => responses::encode(self),
            Format::Anthropic => anthropic::encode(self, draft),
            Format::Gemini => gemini::encode(self, draft.continuation.take()),
            Format::Ollama => ollama::encode(self, draft),
        }
    }

    /// Whether the two would send different bodies.
    fn differs_from(&self, other: &Self) -> bool {
        let body = |attempt: &Self| attempt.encode(&mut Draft::new(attempt)).ok();
        body(self) != body(other)
    }

    fn uses(&self, workaround: Workaround) -> bool {
        self.workarounds.contains(workaround)
    }

    /// Whether the request may mark a prefix to cache.
    fn asks_for_caching(&self) -> bool {
        self.request.settings.prompt_caching && !self.uses(Workaround::NoCacheBreakpoint)
    }

    fn strict(&self, by_default: bool) -> bool {
        !self.uses(Workaround::NoStrictTools)
            && self.request.settings.strict_tools.unwrap_or(by_default)
    }

    /// An API may refuse this setting in a request that has no tools.
    fn parallel_tool_calls(&self) -> Option<bool> {
        self.request.settings.parallel_tool_calls.filter(|_| !self.request.tools.is_empty())
    }
}
