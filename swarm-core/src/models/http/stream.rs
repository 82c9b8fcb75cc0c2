//! The bytes of a stream into events, with all that servers get wrong about their framing.

use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use crate::models::wire::{Decoder, Draft, MAX_REPLY_BYTES, from_response, too_large};
use crate::models::{ModelError, ModelErrorKind};

/// A stream wraps each token in a few hundred bytes, which are not kept.
const MAX_STREAM_BYTES: usize = 256 << 20;
/// How much of a line outside any event is searched for an error.
const MAX_STRAY_BYTES: usize = 64 << 10;

pub(super) struct EventStream<'d> {
    decoder: &'d mut dyn Decoder,
    framer: SseDecoder,
    /// The start of the line that is being read, if it began in earlier bytes.
    line: Vec<u8>,
    total: usize,
}

impl<'d> EventStream<'d> {
    pub fn new(decoder: &'d mut dyn Decoder) -> Self {
        let framer = SseDecoder::with_limit(const { NonZeroUsize::new(MAX_REPLY_BYTES).unwrap() });
        Self { decoder, framer, line: Vec::new(), total: 0 }
    }

    pub fn feed(&mut self, mut bytes: &[u8], draft: &mut Draft<'_>) -> Result<(), ModelError> {
        self.total += bytes.len();
        if self.total > MAX_STREAM_BYTES {
            return Err(too_large(MAX_STREAM_BYTES));
        }
        while !draft.ended {
            let unread = bytes;
            let event = self.framer.next(&mut bytes);
            self.find_strays(&unread[..unread.len() - bytes.len()], draft)?;
            let Some(event) = event else { break };
            if let SseEvent::Message(event) = event.map_err(|_| too_large(MAX_REPLY_BYTES))? {
                self.dispatch(&event.event, event.data.trim_ascii(), draft)?;
            }
        }
        Ok(())
    }

    /// Some servers leave out the blank line after the last event.
    pub fn end(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        self.feed(b"\n\n", draft)
    }

    fn dispatch(
        &mut self,
        kind: &str,
        data: &str,
        draft: &mut Draft<'_>,
    ) -> Result<(), ModelError> {
        if data.starts_with('{') || data == "[DONE]" {
            match self.decoder.event(data, draft) {
                // Some servers put no blank line between events, which joins their data.
                Err(error) if error.kind() == ModelErrorKind::Malformed && data.contains("}\n") => {
                    data.lines().try_for_each(|line| self.decoder.event(line, draft))?
                }
                outcome => outcome?,
            }
        } else if !matches!(kind, "error" | "ping") {
            draft.skip(data)?;
        }
        if kind == "error" {
            let mut error = from_response(500, data);
            error.0.status = None;
            return Err(error);
        }
        Ok(())
    }

    /// Reports the lines that the framer passes over in silence, where servers put errors.
    fn find_strays(&mut self, mut bytes: &[u8], draft: &mut Draft<'_>) -> Result<(), ModelError> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let (line, rest) = (&bytes[..end], &bytes[end + 1..]);
            if self.line.is_empty() {
                report_if_stray(line, draft)?;
            } else {
                self.remember(line);
                report_if_stray(&std::mem::take(&mut self.line), draft)?;
            }
            bytes = rest;
        }
        self.remember(bytes);
        Ok(())
    }

    fn remember(&mut self, piece: &[u8]) {
        self.line.extend_from_slice(&piece[..piece.len().min(MAX_STRAY_BYTES - self.line.len())]);
    }
}

fn report_if_stray(line: &[u8], draft: &mut Draft<'_>) -> Result<(), ModelError> {
    let line = &line[..line.len().min(MAX_STRAY_BYTES)];
    let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    match text.split(|byte| *byte == b':').next().unwrap_or_default() {
        b"" | b"data" | b"event" | b"id" | b"retry" => Ok(()),
        _ => draft.skip(&String::from_utf8_lossy(text)),
    }
}
