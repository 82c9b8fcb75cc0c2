//! Reading a response's body, within a limit of size.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;

use super::connection::transport_error;
use super::stream::{EventStream, Framing};
use crate::models::wire::{Decoder, Draft, MAX_REPLY_BYTES, too_large};
use crate::models::{ModelError, ModelErrorKind};
use crate::timeout::timeout;

const MAX_ERROR_BYTES: usize = 64 << 10;
/// The status already says what failed, so an error's body is not worth a long wait.
const PATIENCE_FOR_ERROR_BODY: Duration = Duration::from_secs(2);
/// A connection can be used again only if its body is read to the end.
const PATIENCE_AFTER_LAST_EVENT: Duration = Duration::from_millis(100);

/// Awaits something from the server, which may be silent for at most `idle`.
pub(super) async fn unless_silent<F: Future + Unpin>(
    idle: Option<Duration>,
    waiting: F,
) -> Result<F::Output, ModelError> {
    let Some(idle) = idle else { return Ok(waiting.await) };
    timeout(idle, waiting).await.ok_or_else(|| silent_for(idle))
}

fn silent_for(idle: Duration) -> ModelError {
    let why = format!(
        "the stream was silent for {idle:?}, which is the limit that `Model::idle_timeout` sets"
    );
    ModelError::new(ModelErrorKind::Timeout, why)
}

async fn next_chunk(
    response: &mut Response,
    idle: Option<Duration>,
) -> Result<Option<Bytes>, ModelError> {
    unless_silent(idle, pin!(response.chunk())).await?.map_err(|error| {
        let kind = if error.is_timeout() { ModelErrorKind::Timeout } else { ModelErrorKind::Cut };
        transport_error(kind, "the response broke off", error)
    })
}

fn append(body: &mut Vec<u8>, chunk: &[u8]) -> Result<(), ModelError> {
    if body.len() + chunk.len() > MAX_REPLY_BYTES {
        return Err(too_large(MAX_REPLY_BYTES));
    }
    body.extend_from_slice(chunk);
    Ok(())
}

fn as_text(body: &[u8]) -> Result<&str, ModelError> {
    let text = std::str::from_utf8(body).map_err(|_| {
        ModelError::new(ModelErrorKind::Malformed, "the response is not UTF-8").retryable(true)
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

pub(super) async fn error_body(response: &mut Response) -> String {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    _ = timeout(PATIENCE_FOR_ERROR_BODY, pin!(reading)).await;
    String::from_utf8_lossy(&body).into_owned()
}

pub(super) async fn whole_body(response: &mut Response) -> Result<String, ModelError> {
    let mut body = Vec::new();
    while let Some(chunk) = next_chunk(response, None).await? {
        append(&mut body, &chunk)?;
    }
    as_text(&body).map(str::to_owned)
}

/// Feeds the body to the decoder. `idle` is set if a stream was asked for.
///
/// The body's first character tells a stream from JSON, since servers ignore `stream` and mislabel
/// what they send.
pub(super) async fn reply(
    response: &mut Response,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
    idle: Option<Duration>,
) -> Result<(), ModelError> {
    let framing = match idle {
        Some(_) if decoder.streams_json_lines() => Framing::JsonLines,
        _ => Framing::ServerSentEvents,
    };
    let is_whole = |first| matches!(first, Some(b'{' | b'[')) && framing != Framing::JsonLines;
    let (mut body, mut first) = (Vec::new(), None);
    while (first.is_none() || is_whole(first))
        && let Some(chunk) = next_chunk(response, idle).await?
    {
        first = first.or_else(|| chunk.iter().copied().find(u8::is_ascii_graphic));
        append(&mut body, &chunk)?;
    }
    if is_whole(first) {
        return decoder.whole(as_text(&body)?, draft);
    }
    if first == Some(b'<') {
        let why = "the response is a web page, not a reply; check the base URL";
        return Err(ModelError::new(ModelErrorKind::Malformed, why));
    }

    // Boxed, so that a request without a stream does not carry room for this future.
    Box::pin(events(response, EventStream::new(decoder, framing), body, draft, idle)).await
}

/// Feeds a stream to its end. `start` is the part that has been read already.
async fn events(
    response: &mut Response,
    mut stream: EventStream<'_>,
    start: Vec<u8>,
    draft: &mut Draft<'_>,
    idle: Option<Duration>,
) -> Result<(), ModelError> {
    stream.feed(&start, draft)?;
    drop(start);
    while !draft.ended {
        draft.report_progress();
        let Some(chunk) = next_chunk(response, idle).await? else { return stream.end(draft) };
        stream.feed(&chunk, draft)?;
    }
    _ = next_chunk(response, Some(PATIENCE_AFTER_LAST_EVENT)).await;
    Ok(())
}
