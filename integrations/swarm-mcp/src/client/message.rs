//! Reading a server's messages. `rmcp` skips one that does not parse, so its call would wait forever.

use rmcp::model::{ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage};

use super::repair::repair;

/// The most that one message, or the whole tool list, may take.
pub(crate) const MAX_BYTES: usize = 16 << 20;

/// How much of each end of a message is searched for its id.
pub(crate) const EDGE_BYTES: usize = 256;

/// Marks the error that stands in for an answer that could not be read.
pub(crate) const UNREADABLE: ErrorCode = ErrorCode(i32::MIN);

/// Marks the error that stands in for an answer that will never come.
pub(crate) const LOST: ErrorCode = ErrorCode(i32::MIN + 1);

/// The message in `text`. An answer that cannot be read becomes an error for its request, and
/// anything else that cannot be read gives `None`.
pub(crate) fn parse(text: &str) -> Option<ServerJsonRpcMessage> {
    match serde_json::from_str(&repair(text)) {
        Ok(message) => Some(message),
        Err(error) => unreadable(text, &error.to_string()),
    }
}

/// An error for the request that `text` answers, if `text` looks like an answer.
pub(crate) fn unreadable(text: &str, reason: &str) -> Option<ServerJsonRpcMessage> {
    let reason = format!("its answer cannot be read: {reason}");
    let (request, code) = answered_request(text)?;
    Some(stand_in(request, code, &reason))
}

/// An error that ends a request in place of its answer.
pub(crate) fn stand_in(request: RequestId, code: ErrorCode, reason: &str) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::new(code, reason.to_owned(), None), Some(request))
}

pub(crate) fn too_long(what: &str) -> String {
    format!("{what} is over {} MiB", MAX_BYTES >> 20)
}

/// Finds the id before or after the result, without parsing the result itself. A result shows that
/// the tool ran, while an error that cannot be read shows nothing.
fn answered_request(text: &str) -> Option<(RequestId, ErrorCode)> {
    let head = without_padding(text.chars().take(EDGE_BYTES));
    let start = text.char_indices().nth_back(EDGE_BYTES).map_or(0, |(at, _)| at);
    let tail = without_padding(text[start..].chars());
    let members = head.strip_prefix('{')?;
    let (id, outcome) = match members.strip_prefix("id:") {
        Some(rest) => rest.split_once(',')?,
        None => (tail.strip_suffix('}')?.rsplit_once(",id:")?.1, members),
    };
    let code = match outcome.split_once(':')?.0 {
        "result" => UNREADABLE,
        "error" => LOST,
        _ => return None,
    };
    Some((RequestId::Number(id.parse().ok()?), code))
}

/// Leaves out spaces, quotes and the `jsonrpc` member, which may stand anywhere.
fn without_padding(text: impl Iterator<Item = char>) -> String {
    let text: String = text.filter(|c| !c.is_whitespace() && *c != '"').collect();
    text.replace("jsonrpc:2.0,", "").replace(",jsonrpc:2.0", "")
}
