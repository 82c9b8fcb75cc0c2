//! The lines of a stream into events.
//!
//! A standard reader of server-sent events skips the lines that it does not know and repairs
//! invalid UTF-8. Either would change the reply without a sign, so here both are errors.

use super::lines::Lines;
use crate::models::wire::{
    Decoder, Draft, MAX_REPLY_BYTES, from_text, is_tail_of_event, too_large,
};
use crate::models::{ModelError, ModelErrorKind};

/// A stream wraps each token in a few hundred bytes, which are not kept.
const MAX_STREAM_BYTES: usize = 256 << 20;

/// How a stream separates its events.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    ServerSentEvents,
    /// One JSON object on each line.
    JsonLines,
}

pub(super) struct EventStream<'d> {
    lines: Lines,
    events: Events<'d>,
    total: usize,
}

struct Events<'d> {
    decoder: &'d mut dyn Decoder,
    framing: Framing,
    /// The name and the data of the event that is being read.
    name: String,
    data: String,
    /// The name of an event whose data has not come. Some proxies put a blank line before it.
    awaited: String,
}

impl<'d> EventStream<'d> {
    pub fn new(decoder: &'d mut dyn Decoder, framing: Framing) -> Self {
        let (name, data, awaited) = Default::default();
        let events = Events { decoder, framing, name, data, awaited };
        Self { lines: Lines::default(), events, total: 0 }
    }

    pub fn feed(&mut self, bytes: &[u8], draft: &mut Draft<'_>) -> Result<(), ModelError> {
        self.total += bytes.len();
        if self.total > MAX_STREAM_BYTES {
            return Err(too_large(MAX_STREAM_BYTES));
        }
        self.lines
            .feed(bytes, |line| if draft.ended { Ok(()) } else { self.events.line(line?, draft) })
    }

    /// Reads the last event, which some servers send without its line breaks.
    pub fn end(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        self.feed(b"\r\n\n", draft)?;
        draft.check_undamaged()
    }
}

impl Events<'_> {
    fn line(&mut self, line: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let line = line.trim_ascii();
        if line.is_empty() {
            return self.dispatch(draft);
        }
        if self.framing == Framing::JsonLines {
            return self.decode(line, draft);
        }
        match line.split_once(':').unwrap_or((line, "")) {
            ("", comment) if !is_tail_of_event(comment) => {}
            ("data", data) if self.data.len() + data.len() > MAX_REPLY_BYTES => {
                return Err(too_large(MAX_REPLY_BYTES));
            }
            ("data", "") => {}
            ("data", data) => {
                self.data.extend([data, "\n"]);
                self.awaited.clear();
            }
            // Data that has lost its start, or the line break before it.
            ("event" | "id" | "retry", value) if value.contains(['{', '}']) => {
                draft.unreadable(line)?;
            }
            ("event", name) => self.start_event(name.trim_ascii(), draft)?,
            ("id" | "retry", _) => {}
            _ => draft.unreadable(line)?,
        }
        Ok(())
    }

    fn start_event(&mut self, name: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        // `message` is the name that an event has by default, so it promises nothing.
        if !matches!(&*self.awaited, "" | "message") {
            draft.unreadable(&self.awaited)?;
        }
        name.clone_into(&mut self.name);
        if self.data.is_empty() {
            name.clone_into(&mut self.awaited);
        }
        Ok(())
    }

    fn dispatch(&mut self, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        let mut buffer = std::mem::take(&mut self.data);
        let data = buffer.trim_ascii();
        if self.name == "error" {
            return Err(from_text(None, data));
        }
        if !data.is_empty() && (self.name != "ping" || data.contains('{')) {
            match self.decode(data, draft) {
                // Some servers put no blank line between events, which joins their data.
                Err(error) if error.kind() == ModelErrorKind::Malformed && data.contains("}\n") => {
                    data.lines().try_for_each(|line| self.decode(line.trim_ascii(), draft))?;
                }
                outcome => outcome?,
            }
        }
        buffer.clear();
        self.data = buffer;
        self.name.clear();
        Ok(())
    }

    fn decode(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), ModelError> {
        if !data.starts_with('{') && data != "[DONE]" {
            return draft.unreadable(data);
        }
        // Text that follows a lost piece must not even be shown.
        draft.check_undamaged()?;
        self.decoder.event(data, draft).map_err(|error| match error.kind() {
            ModelErrorKind::Malformed => error.retryable(true),
            _ => error,
        })
    }
}
