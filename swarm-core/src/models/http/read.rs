//! Reading a response's body, within limits of size and silence.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use reqwest::Response;
use sse_core::{SseDecoder, SseEvent};
use tokio::time::timeout;

use super::connection::causes;
use super::retry::timed_out;
use crate::models::wire::{Decoder, Draft, MAX_REPLY_BYTES, from_response, too_large};
use crate::models::{ModelError, ModelErrorKind};

/// A stream wraps each token in a few hundred bytes, which are not kept.
const MAX_STREAM_BYTES: usize = 256 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// The status has said the most, so the rest is not worth a long wait.
const PATIENCE_FOR_ERROR_BODY: Duration = Duration::from_secs(2);
/// A connection can be used again only if its body is read to the end.
const PATIENCE_AFTER_LAST_EVENT: Duration = Duration::from_millis(100);

/// Awaits `step`, for no longer than a stream may be silent.
pub(super) async fn unless_silent<T>(
    limit: Option<Duration>,
    step: impl Future<Output = T>,
) -> Result<T, ModelError> {
    let Some(limit) = limit else { return Ok(step.await) };
    // Boxed, so that a request that is not streamed carries no second timer.
    let outcome = Box::pin(timeout(limit, step)).await;
    outcome.map_err(|_| timed_out("the stream was silent for", limit, "idle_timeout"))
}

fn broken(error: reqwest::Error) -> ModelError {
    let kind = if error.is_timeout() { ModelErrorKind::Timeout } else { ModelErrorKind::Cut };
    ModelError::passing(kind, format!("the response broke off: {}", causes(error)))
}

/// Adds the next bytes to `body`, and says whether there were any.
async fn more(
    response: &mut Response,
    body: &mut Vec<u8>,
    idle: Option<Duration>,
) -> Result<bool, ModelError> {
    let Some(chunk) = unless_silent(idle, response.chunk()).await?.map_err(broken)? else {
        return Ok(false);
    };
    if body.len() + chunk.len() > MAX_REPLY_BYTES {
        return Err(too_large(MAX_REPLY_BYTES));
    }
    body.extend_from_slice(&chunk);
    Ok(true)
}

pub(super) async fn error_body(response: &mut Response) -> String {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < MAX_ERROR_BYTES && more(response, &mut body, None).await.unwrap_or(false)
        {
        }
    };
    let _ = timeout(PATIENCE_FOR_ERROR_BODY, reading).await;
    String::from_utf8_lossy(&body).into_owned()
}

pub(super) async fn whole_body(
    response: &mut Response,
    mut body: Vec<u8>,
    idle: Option<Duration>,
) -> Result<String, ModelError> {
    while more(response, &mut body, idle).await? {}
    String::from_utf8(body)
        .map_err(|_| ModelError::new(ModelErrorKind::Malformed, "the response is not UTF-8"))
}

/// Feeds the body to the decoder. Its first character tells a stream from JSON, since servers
/// ignore `stream` and mislabel what they send. `progressed` is set when a stream brings content.
pub(super) async fn reply(
    response: &mut Response,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
    idle: Option<Duration>,
    progressed: &AtomicBool,
) -> Result<(), ModelError> {
    let mut body = Vec::new();
    let first = loop {
        let known = body.len();
        if !more(response, &mut body, idle).await? {
            break None;
        }
        if let Some(&first) = body[known..].iter().find(|byte| byte.is_ascii_graphic()) {
            break Some(first);
        }
    };
    match first {
        Some(b'{' | b'[') => {
            let body = whole_body(response, body, idle).await?;
            decoder.whole(body.trim_start_matches('\u{feff}'), draft)
        }
        Some(b'<') => {
            let why = "the response is a web page, not a reply; check the base URL";
            Err(ModelError::new(ModelErrorKind::Malformed, why))
        }
        _ => Box::pin(events(response, body, decoder, draft, idle, progressed)).await,
    }
}

async fn events(
    response: &mut Response,
    mut bytes: Vec<u8>,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
    idle: Option<Duration>,
    progressed: &AtomicBool,
) -> Result<(), ModelError> {
    let mut framer = SseDecoder::with_limit(const { NonZeroUsize::new(MAX_REPLY_BYTES).unwrap() });
    let (mut total, mut line) = (0, Vec::new());
    loop {
        total += bytes.len();
        if total > MAX_STREAM_BYTES {
            return Err(too_large(MAX_STREAM_BYTES));
        }
        let kept = draft.kept;
        feed(&mut framer, &mut line, &bytes, decoder, draft)?;
        if draft.kept > kept {
            progressed.store(true, Relaxed);
        }
        bytes.clear();
        if draft.ended {
            let _ = timeout(PATIENCE_AFTER_LAST_EVENT, response.chunk()).await;
            return Ok(());
        }
        if !more(response, &mut bytes, idle).await? {
            // Some servers leave out the blank line after the last event.
            return feed(&mut framer, &mut line, b"\n\n", decoder, draft);
        }
    }
}

fn feed(
    framer: &mut SseDecoder,
    line: &mut Vec<u8>,
    mut bytes: &[u8],
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
) -> Result<(), ModelError> {
    while !draft.ended {
        let unread = bytes;
        let event = framer.next(&mut bytes);
        find_strays(line, &unread[..unread.len() - bytes.len()], draft)?;
        let Some(event) = event else { break };
        let SseEvent::Message(event) = event.map_err(|_| too_large(MAX_REPLY_BYTES))? else {
            continue;
        };
        let data = event.data.trim();
        if data.starts_with('{') || data == "[DONE]" {
            decoder
                .event(data, draft)
                .or_else(|error| one_per_line(data, error, decoder, draft))?;
        } else if !matches!(&*event.event, "error" | "ping") {
            draft.skip(data)?;
        }
        if event.event == "error" {
            let mut error = from_response(500, data);
            error.0.status = None;
            return Err(error);
        }
    }
    Ok(())
}

/// Reports the lines that the framer passes over in silence, where servers put errors.
/// `line` holds the start of the one that is being read.
fn find_strays(line: &mut Vec<u8>, bytes: &[u8], draft: &mut Draft<'_>) -> Result<(), ModelError> {
    let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    for piece in bytes.split_inclusive(is_end) {
        line.extend_from_slice(&piece[..piece.len().min(MAX_ERROR_BYTES - line.len())]);
        if piece.last().is_some_and(is_end) {
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
            let field = text.split(|byte| *byte == b':').next().unwrap_or_default();
            if !matches!(field, b"" | b"data" | b"event" | b"id" | b"retry") {
                draft.skip(&String::from_utf8_lossy(text))?;
            }
            line.clear();
        }
    }
    Ok(())
}

/// Some servers put no blank line between events, which joins their data.
fn one_per_line(
    data: &str,
    error: ModelError,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
) -> Result<(), ModelError> {
    if error.kind() != ModelErrorKind::Malformed || !data.contains("}\n") {
        return Err(error);
    }
    data.lines().try_for_each(|line| decoder.event(line, draft))
}
