//! Why a model gave no usable reply.

use crate::history::Usage;

/// A failed model request.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    kind: ModelErrorKind,
    message: String,
    usage: Usage,
}

impl ModelError {
    /// An error of this kind.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), usage: Usage::default() }
    }

    /// What went wrong.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// What the failed request cost, as far as the provider said.
    pub fn usage(&self) -> Usage {
        self.usage
    }
}

/// The kinds of [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The model gave neither text nor calls, several times running.
    Empty,
    /// The reply is past a size limit.
    TooLarge,
    /// Anything else.
    Other,
}
