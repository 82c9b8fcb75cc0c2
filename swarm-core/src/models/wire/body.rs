//! A request's body, joined from pieces that were each encoded once.

use serde::Serialize;
use serde_json::Value;

use super::options::Options;
use super::{Attempt, Cached, Fingerprint};
use crate::models::{Input, ModelError, Request, Settings};

/// Writes JSON straight into bytes.
pub(super) trait WriteJson {
    fn raw(&mut self, json: &str) -> &mut Self;
    fn json(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self;
    fn instructions(&mut self, request: &Request<'_>) -> &mut Self;
}

impl WriteJson for Vec<u8> {
    fn raw(&mut self, json: &str) -> &mut Self {
        self.extend_from_slice(json.as_bytes());
        self
    }

    fn json(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut *self, value).expect("strings and values always encode");
        self
    }

    fn instructions(&mut self, request: &Request<'_>) -> &mut Self {
        match request.constant {
            Some(constant) if std::ptr::eq(&*constant.text, &*request.instructions) => {
                self.raw(&constant.json)
            }
            _ => self.json(&request.instructions),
        }
    }
}

/// The values with commas between them.
pub(super) fn joined(values: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let mut bytes = continued(values);
    bytes.drain(..bytes.len().min(1));
    bytes
}

/// The values with a comma before each, to follow something in a list.
pub(super) fn continued(values: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in values {
        bytes.raw(",").json(&value);
    }
    bytes
}

pub(super) struct Body<'a> {
    pieces: Vec<&'a [u8]>,
    fingerprint: Fingerprint,
    fingerprinted: usize,
}

impl<'a> Body<'a> {
    /// `head` opens the body's object.
    pub fn new(head: &'a [u8], messages: usize) -> Self {
        let mut pieces = Vec::with_capacity(messages + 32);
        pieces.push(head);
        Self { pieces, fingerprint: Fingerprint::default(), fingerprinted: 0 }
    }

    pub fn push(&mut self, piece: &'a (impl AsRef<[u8]> + ?Sized)) {
        self.pieces.push(piece.as_ref());
    }

    /// Starts an item of the open list.
    pub fn item(&mut self, piece: &'a (impl AsRef<[u8]> + ?Sized)) {
        if self.pieces.last().is_some_and(|last| !last.ends_with(b"[")) {
            self.push(",");
        }
        self.push(piece);
    }

    /// Writes the items between `open` and `close`, or nothing if there are none.
    pub fn list(&mut self, open: &'a str, items: impl Iterator<Item = &'a [u8]>, close: &'a str) {
        let before = self.pieces.len();
        for item in items {
            self.push(if self.pieces.len() == before { open } else { "," });
            self.push(item);
        }
        if self.pieces.len() > before {
            self.push(close);
        }
    }

    /// Writes the texts of the inputs as the inside of one JSON string, with blank lines between.
    pub fn joined_text(&mut self, attempt: &Attempt<'_>, inputs: &[Input<'a>]) {
        for (position, input) in inputs.iter().enumerate() {
            let flags = [input.attributed, false];
            let quoted = attempt.target.cached(input.message, Cached::Text, flags, || {
                let text = input.text();
                let mut quoted = Vec::with_capacity(text.len() + 2);
                quoted.json(&text);
                quoted
            });
            self.push(if position == 0 { "" } else { r"\n\n" });
            self.push(&quoted[1..quoted.len() - 1]);
        }
    }

    /// The bytes written so far.
    pub fn size(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).sum()
    }

    /// Stands for everything written so far.
    pub fn fingerprint(&mut self) -> u64 {
        self.pieces[self.fingerprinted..].iter().for_each(|piece| self.fingerprint.add(piece));
        self.fingerprinted = self.pieces.len();
        self.fingerprint.value()
    }

    /// Closes the list of messages, and ends with the options, so that they disturb no prefix.
    pub fn finish(self, options: Options, settings: &Settings) -> Result<Vec<u8>, ModelError> {
        let tail = options.finish(&settings.body_fields)?;
        let mut pieces = self.pieces;
        pieces.extend([b"]", &tail[..], b"}"]);
        Ok(pieces.concat())
    }
}
