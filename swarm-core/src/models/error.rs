//! Why a model gave no usable reply.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::history::Usage;

/// A failed model request.
#[derive(Clone, Debug)]
pub struct ModelError(pub(super) Box<Details>);

#[derive(Clone, Debug)]
pub(super) struct Details {
    kind: ModelErrorKind,
    pub message: String,
    usage: Usage,
    pub status: Option<u16>,
    pub request_id: Option<String>,
    pub retry_after: Option<Duration>,
    retryable: bool,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl ModelError {
    /// An error of this kind. It is retryable if the kind is `Connection`, `Cut`, `RateLimit`,
    /// `Server` or `Timeout`.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        use ModelErrorKind::{Connection, Cut, RateLimit, Server, Timeout};
        Self(Box::new(Details {
            kind,
            message: message.into(),
            usage: Usage::default(),
            status: None,
            request_id: None,
            retry_after: None,
            retryable: matches!(kind, Connection | Cut | RateLimit | Server | Timeout),
            source: None,
        }))
    }

    pub(super) fn config(message: String) -> Self {
        Self::new(ModelErrorKind::Config, message)
    }

    /// Corrects the kind, to one that is not retried.
    pub(super) fn with_kind(mut self, kind: ModelErrorKind) -> Self {
        self.0.kind = kind;
        self.retryable(false)
    }

    /// Records what the failed request cost.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.0.usage = usage;
        self
    }

    /// Records the HTTP status.
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Records the provider's id for the request.
    #[must_use]
    pub fn with_request_id(mut self, id: impl Into<String>) -> Self {
        self.0.request_id = Some(id.into());
        self
    }

    /// Says whether the same request may succeed on another attempt. A `Refusal` or a spent
    /// `Quota` is never retried, whatever is said here or in a wait.
    #[must_use]
    pub fn retryable(mut self, retryable: bool) -> Self {
        self.0.retryable = retryable;
        self
    }

    /// Makes the error retryable, after this wait in place of the usual backoff. With a wait of
    /// over two minutes, the error is returned to the caller instead.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self.retryable(true)
    }

    /// Records the underlying error, for [`Error::source`].
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ModelErrorKind {
        self.0.kind
    }

    /// The cause in words, with the provider's own message where it gave one.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What the failed request cost, as far as the provider said.
    pub fn usage(&self) -> Usage {
        self.0.usage
    }

    /// The HTTP status, where that was the sign of failure.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// Whether the same request may succeed on another attempt.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable && !matches!(self.0.kind, ModelErrorKind::Quota | ModelErrorKind::Refusal)
    }

    /// Whether the request was too large: for the model's window, or in bytes for a server.
    pub(crate) fn is_overflow(&self) -> bool {
        self.0.kind == ModelErrorKind::ContextOverflow || self.0.status == Some(413)
    }

    /// Whether the application's setup is at fault, so that other requests would fail alike until
    /// a person mends it.
    ///
    /// A 404 means an unknown model or address. Any other rejection may concern this request alone.
    pub(crate) fn is_misconfiguration(&self) -> bool {
        use ModelErrorKind::{Auth, BadRequest, Config, Quota};
        matches!((self.kind(), self.status()), (Auth | Config | Quota, _) | (BadRequest, Some(404)))
    }

    /// How long the server asked us to wait before another attempt.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The id to quote to the provider's support.
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.request_id().map_or(Ok(()), |id| write!(f, " (request {id})"))
    }
}

impl Error for ModelError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// The kinds of [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// A variable or a setting is missing or wrong.
    Config,
    /// The API cannot take an image or a file in the user's message, so no request was made.
    Unsupported,
    /// The server could not be reached.
    Connection,
    /// The server was silent for too long, or the reply took too long.
    Timeout,
    /// The key is wrong, or may not use this model.
    Auth,
    /// Too many requests for now.
    RateLimit,
    /// The account's money or quota is spent. Never retried.
    Quota,
    /// The server failed or is overloaded.
    Server,
    /// The server refused the request as invalid, or does not know the model.
    BadRequest,
    /// The conversation does not fit the model's context window.
    ContextOverflow,
    /// The reply stopped at the cap on output tokens.
    Length,
    /// The model or a content filter declined to answer.
    Refusal,
    /// The response ended before the reply was complete, or a part of its stream was unreadable.
    Cut,
    /// The response is not what the API defines, or the model wrote a call that the API rejected.
    Malformed,
    /// The model gave neither text nor calls, several times running.
    Empty,
    /// The reply is past a size limit.
    TooLarge,
    /// Anything else.
    Other,
}
