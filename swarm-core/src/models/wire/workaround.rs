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
    /// Puts a note for each file before the user's newest message, since links expire.
    NoOldFiles,
    /// Does the same for the files that tools have given since, which the user cannot take back.
    NoToolFiles,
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
const HINTS: [(Workaround, &[&str]); 7] = [
    (NoStreamOptions, &["stream options", "include usage"]),
    (NoCacheBreakpoint, &["cache breakpoint", "cache control"]),
    (NoReasoning, &["signature", "thoughtsignature", "encrypted", "thinking", "reasoning"]),
    (NoStrictTools, &["strict", "schema", "schemas", "grammar"]),
    (Bridge, &["role", "roles", "order", "alternate", "alternating"]),
    (NoOldFiles, FILE_HINTS),
    (NoToolFiles, FILE_HINTS),
];

const FILE_HINTS: &[&str] =
    &["image", "images", "download", "downloading", "pdf", "document", "multimodal"];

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
        let is_for_files = |it| matches!(it, NoOldFiles | NoToolFiles);
        // Chat templates and file readers word their errors freely.
        let guessed = [Bridge, NoOldFiles, NoToolFiles].map(|it| (it, false));
        let mut candidates = hinted_by(error).map(|it| (it, true)).chain(guessed);
        let (found, is_hinted) = candidates.find(|&(workaround, is_hinted)| {
            // llama.cpp passes on a template's error, or its lack of vision, as a 500.
            let explains_500 = is_hinted && (workaround == Bridge || is_for_files(workaround));
            let rejected = error.kind() == ModelErrorKind::BadRequest
                || error.status() == Some(500) && explains_500;
            let other = Self { workarounds: self.workarounds.with(workaround), ..*self };
            rejected && !self.uses(workaround) && other.differs_from(self)
        })?;
        Some((found, is_hinted && found != NoReasoning && !is_for_files(found)))
    }
}
