//! Other forms of a request, for a server that has refused the usual one.

use super::Attempt;
use crate::models::{ModelError, ModelErrorKind};
use Concession::*;

/// One change that a request can bear.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Concession {
    /// Leaves out reasoning, which a server may be unable to verify, as under another key.
    NoReasoning,
    NoStrictTools,
    /// Does not ask for a stream's usage.
    NoStreamOptions,
    /// Puts no user message directly after a result.
    Bridge,
    /// Puts a note for each image before the user's newest message, since links expire.
    NoOldImages,
}

/// A set of concessions, one bit for each.
#[derive(Clone, Copy, Default)]
pub(crate) struct Concessions(pub u8);

impl Concessions {
    pub fn contains(self, concession: Concession) -> bool {
        self.0 & (1 << concession as u8) != 0
    }

    pub fn with(self, concession: Concession) -> Self {
        Self(self.0 | (1 << concession as u8))
    }
}

/// The words with which an error asks for each concession.
const NAMES: [(Concession, &[&str]); 5] = [
    (NoStreamOptions, &["stream options", "include usage"]),
    (NoReasoning, &["signature", "thoughtsignature", "encrypted", "thinking", "reasoning"]),
    (NoStrictTools, &["strict", "schema", "schemas", "grammar"]),
    (Bridge, &["role", "roles", "order", "alternate", "alternating"]),
    (NoOldImages, &["image", "images", "download", "downloading"]),
];

impl Attempt<'_> {
    /// A further concession that may meet the server's objection, and whether the server will
    /// want it in other requests too.
    pub fn concession_to(&self, error: &ModelError) -> Option<(Concession, bool)> {
        let words = error.message().to_lowercase().replace(|c: char| !c.is_alphanumeric(), " ");
        let words = format!(" {words} ");
        let named = NAMES
            .iter()
            .filter(|(_, names)| names.iter().any(|name| words.contains(&format!(" {name} "))))
            .map(|&(named, _)| (named, matches!(named, NoStrictTools | NoStreamOptions | Bridge)));
        // Chat templates and image fetchers word their complaints freely.
        let guessed = [(Bridge, false), (NoOldImages, false)];
        named.chain(guessed).find(|&(concession, lasting)| {
            // llama.cpp passes on a template's complaint as a 500.
            let objected = error.kind() == ModelErrorKind::BadRequest
                || error.status() == Some(500) && concession == Bridge && lasting;
            let other = Self { concessions: self.concessions.with(concession), ..*self };
            objected && !self.concedes(concession) && other.differs_from(self)
        })
    }
}
