//! Messages and tools keep their encodings, so that each is made once for each API.

use std::sync::Arc;

use super::files::Admitted;
use super::{Attempt, Format, Target, Workaround};
use crate::history::{Memo, Message};
use crate::models::{Step, ToolSpec};

/// What a cached encoding is of.
#[derive(Clone, Copy)]
pub(super) enum Cached {
    Text,
    Parts,
    Step,
    ResultFiles,
    Tool,
    StrictCost,
}

/// What keeps its own encodings.
pub(super) trait Encoded: Sized {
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

impl Target {
    /// The encoding of `what` for this model. `flags` are all else that `encode` depends on.
    pub(super) fn cached<'a>(
        &self,
        of: &'a Arc<impl Encoded>,
        what: Cached,
        flags: [bool; 2],
        encode: impl Fn() -> Vec<u8>,
    ) -> &'a [u8] {
        let owner = match (what, self.format) {
            // Only a step depends on the model, through its reasoning and its ids.
            (Cached::Step, _) => self.origin_key,
            // OpenRouter takes files that other servers of its format do not.
            (_, Format::Chat(quirks)) => u64::from(quirks.openrouter),
            (_, Format::Responses) => 2,
            (_, Format::Anthropic) => 3,
            (_, Format::Gemini) => 4,
            (_, Format::Ollama) => 5,
        };
        let flags = u64::from(flags[0]) << 1 | u64::from(flags[1]);
        of.memo().get(of, owner << 8 | (what as u64) << 2 | flags, &encode)
    }
}

impl Attempt<'_> {
    /// Each tool of the request, encoded.
    pub(super) fn tools(
        &self,
        strict: bool,
        encode: impl Fn(&ToolSpec) -> Vec<u8>,
    ) -> impl Iterator<Item = &[u8]> {
        let tools = self.request.tools.iter();
        tools.map(move |it| self.target.cached(it, Cached::Tool, [strict, false], || encode(it)))
    }

    /// A step, encoded from the provider's state and the files that go back with it. This is for an
    /// API whose reasoning stays valid whatever comes before it.
    pub(super) fn step<'s>(
        &self,
        step: &Step<'s>,
        encode: impl Fn(Option<&str>, Admitted) -> Vec<u8>,
    ) -> &'s [u8] {
        let (reasons, files) = (!self.uses(Workaround::NoReasoning), self.admitted(step.message));
        self.target.cached(step.message, Cached::Step, [reasons, files.is_withheld], || {
            encode(step.state(&self.target.origin).filter(|_| reasons), files)
        })
    }
}
