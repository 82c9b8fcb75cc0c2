//! Other forms of a request, for a server that has rejected the usual one.

use super::Attempt;
use crate::models::{ModelError, ModelErrorKind};
use Workaround::*;

/// One change to a request that leaves its meaning nearly as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Workaround {
    /// Leaves out reasoning, which a server may be unable to verify, as under another key.
    NoReasoning,
    NoStrictTools,
    /// Does not ask for a stream's usage.
    NoStreamOptions,
    /// Does not mark anything for caching, which a gateway may not know of.
    NoCacheBreakpoint,
    /// Puts an assistant message between a tool's result and a user message.
    Bridge,
    /// Puts a note for each image before the user's newest message, since links expire.
    NoOldImages,
}

/// A set of workarounds, one bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Workarounds(pub u8);

impl Workarounds {
    pub fn contains(self, workaround: Workaround) -> bool {
        self.0 & (1 << workaround as u8) != 0
    }

    pub fn with(self, workaround: Workaround) -> Self {
        Self(self.0 | (1 << workaround as u8))
    }

    /// Leaves out those that the error points to.
    pub fn unrelated_to(self, error: &ModelError) -> Self {
        Self(self.0 & !hinted_by(error).fold(Self::default(), Self::with).0)
    }
}

/// The words in an error that point to each workaround.
const HINTS: [(Workaround, &[&str]); 6] = [
    (NoStreamOptions, &["stream options", "include usage"]),
    (NoCacheBreakpoint, &["cache breakpoint", "cache control"]),
    (NoReasoning, &["signature", "thoughtsignature", "encrypted", "thinking", "reasoning"]),
    (NoStrictTools, &["strict", "schema", "schemas", "grammar"]),
    (Bridge, &["role", "roles", "order", "alternate", "alternating"]),
    (NoOldImages, &["image", "images", "download", "downloading"]),
];

fn hinted_by(error: &ModelError) -> impl Iterator<Item = Workaround> {
    let words = error.message().to_lowercase().replace(|c: char| !c.is_alphanumeric(), " ");
    let words = format!(" {words} ");
    (HINTS.into_iter())
        .filter(move |(_, hints)| hints.iter().any(|hint| words.contains(&format!(" {hint} "))))
        .map(|(hinted, _)| hinted)
}

impl Attempt<'_> {
    /// A further workaround that may avoid this error, and whether the server will need it in
    /// every request.
    pub(super) fn workaround_for(&self, error: &ModelError) -> Option<(Workaround, bool)> {
        let hinted = hinted_by(error).map(|it| (it, !matches!(it, NoReasoning | NoOldImages)));
        // Chat templates and image fetchers word their errors freely.
        let guessed = [(Bridge, false), (NoOldImages, false)];
        hinted.chain(guessed).find(|&(workaround, permanent)| {
            // llama.cpp passes on a template's error as a 500.
            let rejected = error.kind() == ModelErrorKind::BadRequest
                || error.status() == Some(500) && workaround == Bridge && permanent;
            let other = Self { workarounds: self.workarounds.with(workaround), ..*self };
            rejected && !self.uses(workaround) && other.differs_from(self)
        })
    }
}
