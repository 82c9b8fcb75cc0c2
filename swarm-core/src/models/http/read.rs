//! Reading a response's body, within a limit of size.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use reqwest::Response;
use tokio::time::timeout;

use super::connection::causes;
use super::stream::EventStream;
use super::watchdog::Watchdog;
use crate::models::wire::{Decoder, Draft, MAX_REPLY_BYTES, too_large};
use crate::models::{ModelError, ModelErrorKind};

const MAX_ERROR_BYTES: usize = 64 << 10;
/// The status has said the most, so the rest is not worth a long wait.
const PATIENCE_FOR_ERROR_BODY: Duration = Duration::from_secs(2);
/// A connection can be used again only if its body is read to the end.
const PATIENCE_AFTER_LAST_EVENT: Duration = Duration::from_millis(100);

fn broken(error: reqwest::Error) -> ModelError {
    let kind = if error.is_timeout() { ModelErrorKind::Timeout } else { ModelErrorKind::Cut };
    ModelError::new(kind, format!("the response broke off: {}", causes(error)))
}

/// Most bodies come in one chunk, which is then never copied.
fn joined(body: Bytes, chunk: Bytes) -> Result<Bytes, ModelError> {
    if body.len() + chunk.len() > MAX_REPLY_BYTES {
        return Err(too_large(MAX_REPLY_BYTES));
    }
    if body.is_empty() {
        return Ok(chunk);
    }
    let mut body = BytesMut::from(body);
    body.extend_from_slice(&chunk);
    Ok(body.freeze())
}

fn as_text(body: &[u8]) -> Result<&str, ModelError> {
    let text = std::str::from_utf8(body)
        .map_err(|_| ModelError::new(ModelErrorKind::Malformed, "the response is not UTF-8"))?;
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
    _ = timeout(PATIENCE_FOR_ERROR_BODY, reading).await;
    String::from_utf8_lossy(&body).into_owned()
}

pub(super) async fn whole_body(response: &mut Response) -> Result<String, ModelError> {
    let mut body = Bytes::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        body = joined(body, chunk)?;
    }
    as_text(&body).map(str::to_owned)
}

/// Feeds the body to the decoder. Its first character tells a stream from JSON, since servers
/// ignore `stream` and mislabel what they send.
pub(super) async fn reply(
    response: &mut Response,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
    watchdog: &Watchdog,
) -> Result<(), ModelError> {
    let (mut body, mut first) = (Bytes::new(), None);
    while matches!(first, None | Some(b'{' | b'['))
        && let Some(chunk) = response.chunk().await.map_err(broken)?
    {
        watchdog.note_bytes();

        first = first.or_else(|| chunk.iter().copied().find(u8::is_ascii_graphic));
        body = joined(body, chunk)?;
    }
    match first {
        Some(b'{' | b'[') => decoder.whole(as_text(&body)?, draft),
        Some(b'<') => {
            let why = "the response is a web page, not a reply; check the base URL";
            Err(ModelError::new(ModelErrorKind::Malformed, why))
        }
        // Boxed, so that a reply that is not streamed carries no framer.
        _ => Box::pin(events(response, body, decoder, draft, watchdog)).await,
    }
}

async fn events(
    response: &mut Response,
    start: Bytes,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
    watchdog: &Watchdog,
) -> Result<(), ModelError> {
    let mut stream = EventStream::new(decoder);
    stream.feed(&start, draft)?;
    drop(start);
    let mut kept = 0;
    while !draft.ended {
        if std::mem::replace(&mut kept, draft.kept) < draft.kept {
            watchdog.note_content();
        }
        let Some(chunk) = response.chunk().await.map_err(broken)? else { return stream.end(draft) };
        watchdog.note_bytes();
        stream.feed(&chunk, draft)?;
    }
    _ = timeout(PATIENCE_AFTER_LAST_EVENT, response.chunk()).await;
    Ok(())
}
