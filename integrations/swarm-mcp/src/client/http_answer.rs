//! The HTTP response to a call: a status, a JSON body or a stream of events.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use rmcp::model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    HttpStatusError, SseError, StreamableHttpPostResponse as Response,
};
use sse_stream::{Sse, SseStream};

use super::http::HttpError;
use super::message::{self, LOST, MAX_BYTES, UNREADABLE};

pub(crate) async fn read(
    mut response: reqwest::Response,
    call: RequestId,
) -> Result<Response, HttpError> {
    let status = response.status();
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
    if status.is_success() && content_type.starts_with("text/event-stream") {
        return Ok(Response::Sse(events(response, call), None));
    }
    let mut body = Vec::new();
    while body.len() <= MAX_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    let body = String::from_utf8_lossy(&body);
    let answer = match message::parse(body.trim_start_matches('\u{feff}')) {
        _ if status.is_success() && body.len() > MAX_BYTES => {
            message::stand_in(call, UNREADABLE, &message::too_long("its answer"))
        }
        Some(message) if answers(&message, &call) => message,
        _ if !status.is_success() => return Err(HttpStatusError::new(status.as_u16(), None).into()),
        _ => message::stand_in(call, LOST, &format!("it sent HTTP {status} with no answer")),
    };
    Ok(Response::Json(answer, None))
}

fn answers(message: &ServerJsonRpcMessage, call: &RequestId) -> bool {
    let id = match message {
        JsonRpcMessage::Response(response) => Some(&response.id),
        JsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    };
    // Some servers send a number back as a string.
    id.is_some_and(|id| id.to_string() == call.to_string())
}

fn events(response: reqwest::Response, call: RequestId) -> BoxedSseResponse {
    let event_bytes = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&event_bytes);
    let chunks = response.bytes_stream().map_err(io::Error::other).map(move |chunk| {
        let chunk = chunk?;
        let fits = counted.fetch_add(chunk.len(), Relaxed) + chunk.len() <= MAX_BYTES;
        fits.then_some(chunk).ok_or_else(|| io::Error::other(message::too_long("an event")))
    });
    let read = move |event| {
        let fitted = event_bytes.swap(0, Relaxed) <= MAX_BYTES;
        match event {
            Ok(event) => Ok(readable(event)),
            // `rmcp` resumes a stream that broke off.
            Err(error @ SseError::Body(_)) if fitted => Err(error),
            // Resuming would only bring the same event again.
            Err(error) => {
                let reason = format!("its events cannot be read: {error}");
                let error = message::stand_in(call.clone(), LOST, &reason);
                Ok(Sse { data: serde_json::to_string(&error).ok(), ..Sse::default() })
            }
        }
    };
    SseStream::from_bytes_stream(chunks).map(read).boxed()
}

/// The event, with its message written so that `rmcp` can parse it.
pub(crate) fn readable(event: Sse) -> Sse {
    let message = event.data.as_deref().and_then(message::parse);
    Sse { data: message.and_then(|it| serde_json::to_string(&it).ok()), ..event }
}
