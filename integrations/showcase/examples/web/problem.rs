//! Failures, as a visitor sees them.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use swarm_core::{Error, ErrorKind};

/// All that a visitor learns of a failure. The text is static, so no error's own can get into it.
#[derive(Clone, Copy)]
pub struct Problem(pub StatusCode, pub &'static str);

impl Problem {
    pub const INTERNAL: Self = Self(StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong.");
    pub const BUSY: Self = Self(StatusCode::CONFLICT, "Please wait for the answer first.");
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let conflict = |text| Self(StatusCode::CONFLICT, text);
        match error.kind() {
            ErrorKind::Busy | ErrorKind::Conflict => Self::BUSY,
            ErrorKind::ApprovalPending => conflict("Please approve or decline the request first."),
            ErrorKind::NotPending(_) => conflict("That request is no longer waiting."),
            ErrorKind::NothingOpen => conflict("There is nothing to carry on."),
            kind => {
                tracing::error!(%error);
                match kind {
                    ErrorKind::Model(_) => Self(StatusCode::BAD_GATEWAY, "The model failed."),
                    _ => Self::INTERNAL,
                }
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}
