//! Failures, as a caller sees them.

use std::borrow::Cow;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use swarm_core::models::ModelErrorKind;
use swarm_core::store::NotOwned;
use swarm_core::{Error, ErrorKind};

/// All that a caller learns of a failure.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub code: Code,
    pub text: Cow<'static, str>,
    retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    Malformed,
    Unidentified,
    Forbidden,
    TooSlow,
    TooLarge,
    NotJson,
    TooMany,
    Busy,
    /// The request does not fit the conversation as it stands.
    Conflict,
    Refused,
    Failed,
}

impl Code {
    pub fn because(self, text: impl Into<Cow<'static, str>>) -> Problem {
        Problem { code: self, text: text.into(), retry_after: None }
    }

    fn status(self) -> StatusCode {
        match self {
            Self::Malformed => StatusCode::BAD_REQUEST,
            Self::Unidentified => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::NotJson => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::TooMany => StatusCode::TOO_MANY_REQUESTS,
            Self::Busy | Self::Conflict => StatusCode::CONFLICT,
            Self::Refused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl Problem {
    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    pub fn busy() -> Self {
        Code::Busy.because("The last message is still being answered.")
    }

    pub fn not_pending() -> Self {
        Code::Conflict.because("That call is not waiting for a decision.")
    }

    pub fn internal() -> Self {
        Code::Failed.because("Something went wrong.")
    }

    /// For a command that never ran. Only then is the library's own text about the caller's input.
    pub fn of_refusal(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Input(reason) | ErrorKind::InvalidDecision(reason) => {
                Code::Refused.because(format!("This cannot be done: {reason}."))
            }
            _ => error.into(),
        }
    }
}

/// An error's own text can quote a hidden cause, so it goes to the log.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let text = match error.kind() {
            ErrorKind::Busy | ErrorKind::Conflict => return Self::busy(),
            ErrorKind::NotPending(_) => return Self::not_pending(),
            ErrorKind::ApprovalPending => {
                return Code::Conflict.because("A call must be decided first.");
            }
            ErrorKind::Refused(_) => {
                tracing::info!(%error, "a hook has refused a turn");
                return Code::Refused.because("This was refused.");
            }
            ErrorKind::Store(cause) if cause.is::<NotOwned>() => {
                tracing::warn!(%error, "a caller's chat has another owner, or none");
                return Code::Forbidden.because("This chat is not yours. Start a new one.");
            }
            ErrorKind::Model(error) if error.kind() == ModelErrorKind::Unsupported => {
                "The model cannot read this message or its files."
            }
            ErrorKind::Model(_) => "The model could not answer.",
            ErrorKind::Limit { .. } => "The conversation has reached a limit.",
            _ => "Something went wrong.",
        };
        tracing::error!(%error, "could not serve a chat");
        Code::Failed.because(text)
    }
}

impl From<serde_json::Error> for Problem {
    fn from(error: serde_json::Error) -> Self {
        // It quotes the value at fault, which can be as long as the body.
        Code::Malformed.because(format!("The request is malformed: {:.300}.", error.to_string()))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let wait =
            self.retry_after.map(|it| [(header::RETRY_AFTER, it.as_secs_f32().ceil() as u64)]);
        (self.code.status(), wait, self.text).into_response()
    }
}
