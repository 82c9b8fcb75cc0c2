//! A request's body, joined from pieces that were each encoded once.

use serde::Serialize;
use serde_json::{Map, Value};

use super::Fingerprint;
use crate::models::{ModelError, ModelErrorKind, Settings};

/// The fields that the conversation fills, in any of the formats.
const RESERVED: [&str; 9] = [
    "model",
    "messages",
    "input",
    "contents",
    "tools",
    "system",
    "instructions",
    "systemInstruction",
    "stream",
];

/// Writes JSON straight into bytes.
pub(super) trait WriteJson {
    fn raw(&mut self, json: &str) -> &mut Self;
    fn json(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self;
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

    /// Stands for everything written so far.
    pub fn fingerprint(&mut self) -> u64 {
        self.pieces[self.fingerprinted..].iter().for_each(|piece| self.fingerprint.add(piece));
        self.fingerprinted = self.pieces.len();
        self.fingerprint.value()
    }

    /// Closes the list of messages, and ends with the options, so that they disturb no prefix.
    pub fn finish(self, mut options: Options, settings: &Settings) -> Result<Vec<u8>, ModelError> {
        for (name, value) in &settings.body_fields {
            if RESERVED.contains(&name.as_str()) {
                let why = format!("the body field `{name}` comes from the conversation");
                return Err(ModelError::new(ModelErrorKind::Config, why + ", and cannot be set"));
            }
            merge(&mut options.0, name, value.clone());
        }
        let mut tail = Vec::new();
        for (name, value) in &options.0 {
            tail.raw(",").json(name).raw(":").json(value);
        }
        let mut pieces = self.pieces;
        pieces.extend([b"]", &tail[..], b"}"]);
        Ok(pieces.concat())
    }
}

/// The small fields of a body.
#[derive(Default)]
pub(super) struct Options(Map<String, Value>);

impl Options {
    /// Sets the field at this path, if there is a value for it.
    pub fn set(&mut self, path: &[&str], value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.insert(path, value.into());
        }
    }

    fn insert(&mut self, path: &[&str], value: Value) {
        let [name, inner @ ..] = path else { return };
        let nest = |value, name: &&str| Value::from_iter([(*name, value)]);
        merge(&mut self.0, name, inner.iter().rfold(value, nest));
    }
}

fn merge(fields: &mut Map<String, Value>, name: &str, value: Value) {
    match (fields.get_mut(name), value) {
        (Some(Value::Object(fields)), Value::Object(changes)) => {
            changes.into_iter().for_each(|(name, value)| merge(fields, &name, value));
        }
        (_, Value::Null) => drop(fields.shift_remove(name)),
        (_, value) => drop(fields.insert(name.to_owned(), value)),
    }
}
