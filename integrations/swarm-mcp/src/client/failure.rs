//! What a failed request means: whether the tool ran, and whether the session can go on.

use rmcp::ServiceError;
use rmcp::model::{ErrorCode, ErrorData};
use rmcp::transport::DynamicTransportError;
use swarm_core::ToolError;

use super::http::HttpError;
use super::message::{LOST, UNREADABLE};
use crate::error::printable;

/// A call is said to have failed only if the server said so, or never took the request.
pub(crate) fn tool_error(server: &str, error: ServiceError) -> ToolError {
    let cause = cause(server, &describe(&error));
    match error {
        ServiceError::McpError(error) => match error.code {
            ErrorCode::INVALID_PARAMS => ToolError::new(error.message),
            UNREADABLE => ToolError::unreadable_result(cause),
            _ if is_lost(&error) => ToolError::outcome_unknown(cause),
            _ => ToolError::internal(cause),
        },
        ServiceError::UnexpectedResponse
        | ServiceError::ResponseDecode { .. }
        | ServiceError::ResponseTooLarge { .. } => ToolError::unreadable_result(cause),
        error if was_not_taken(&error) => ToolError::internal(cause),
        _ => ToolError::outcome_unknown(cause),
    }
}

pub(crate) fn cause(server: &str, reason: &str) -> String {
    format!("a call to the MCP server `{server}` went wrong: {}", printable(reason))
}

/// Whether the server may have died, or forgotten the session.
pub(crate) fn ends_session(error: &ServiceError) -> bool {
    match error {
        ServiceError::TransportClosed => true,
        ServiceError::TransportSend(error) => match http(error) {
            // The protocol asks for 404 on an unknown session, but many servers send 400.
            Some(HttpError::HttpStatus(error)) => error.status == 400,
            _ => true,
        },
        _ => false,
    }
}

fn is_lost(error: &ErrorData) -> bool {
    // `rmcp` makes up this error when a server forgets the session in the middle of a call.
    error.code == LOST || error.message == "Session expired (HTTP 404)"
}

pub(crate) fn was_not_taken(error: &ServiceError) -> bool {
    let ServiceError::TransportSend(error) = error else { return false };
    match http(error) {
        Some(HttpError::Client(error)) => error.is_connect() || error.is_builder(),
        Some(HttpError::HttpStatus(error)) => error.status < 500,
        Some(HttpError::SessionExpired | HttpError::ReinitializationFailed(_)) => true,
        Some(_) => false,
        None => (error.error.downcast_ref::<std::io::Error>())
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe),
    }
}

fn http(error: &DynamicTransportError) -> Option<&HttpError> {
    error.error.downcast_ref()
}

pub(crate) fn describe(error: &ServiceError) -> String {
    match error {
        ServiceError::TransportSend(error) => describe_transport(error),
        ServiceError::McpError(error) if matches!(error.code, LOST | UNREADABLE) => {
            error.message.to_string()
        }
        ServiceError::TransportClosed => "the connection closed before it answered".into(),
        error => error.to_string(),
    }
}

/// An HTTP client's own message hides the cause, and quotes the address, which can hold a key.
pub(crate) fn describe_transport(error: &DynamicTransportError) -> String {
    let Some(HttpError::Client(error)) = http(error) else { return error.error.to_string() };
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    let cause = causes.last().map(ToString::to_string);
    let cause = cause.or_else(|| error.status().map(|status| status.to_string()));
    format!("the request failed: {}", cause.as_deref().unwrap_or("no cause was given"))
}
