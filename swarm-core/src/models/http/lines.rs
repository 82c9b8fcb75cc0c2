//! The chunks of a body into whole lines of valid UTF-8.

use crate::models::ModelError;
use crate::models::wire::{MAX_REPLY_BYTES, damaged, too_large};

/// Splits at `\n`, `\r\n` and `\r`, wherever the chunks happen to end.
#[derive(Default)]
pub(super) struct Lines {
    /// The start of a line that began in earlier chunks.
    partial: Vec<u8>,
    /// Whether the last byte was a `\r`, so that a `\n` now belongs to the same line break.
    after_return: bool,
}

impl Lines {
    /// Passes each line that `bytes` completes to `on_line`, without its line break.
    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        mut on_line: impl FnMut(Result<&str, ModelError>) -> Result<(), ModelError>,
    ) -> Result<(), ModelError> {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let mut line = &bytes[..end.unwrap_or(bytes.len())];
            if self.partial.len() + line.len() > MAX_REPLY_BYTES {
                return Err(too_large(MAX_REPLY_BYTES));
            }
            if end.is_none() || !self.partial.is_empty() {
                self.partial.extend_from_slice(line);
                line = &self.partial;
            }
            let Some(end) = end else { break };
            let text = std::str::from_utf8(line).map_err(|_| damaged("bytes that are not UTF-8"));
            on_line(text.map(|text| text.strip_prefix('\u{feff}').unwrap_or(text)))?;
            self.partial.clear();
            self.after_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
        }
        Ok(())
    }
}
