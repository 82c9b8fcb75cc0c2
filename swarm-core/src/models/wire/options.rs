//! The small fields at the end of a request's body, with the application's own among them.

use serde::Serialize;
use serde_json::{Map, Value};

use super::body::WriteJson;
use crate::models::ModelError;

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

#[derive(Default)]
pub(super) struct Options {
    /// The fields so far, each after a comma.
    json: Vec<u8>,
    /// The objects around the last of them, which are still open.
    open: &'static [&'static str],
}

impl Options {
    /// Sets the field at this path, if there is a value for it. The fields of one object must be
    /// set one after another.
    pub fn set(&mut self, path: &'static [&'static str], value: Option<impl Serialize>) {
        if let Some(value) = value {
            self.start_field(path).json(&value);
        }
    }

    fn start_field(&mut self, path: &'static [&'static str]) -> &mut Vec<u8> {
        let objects = &path[..path.len() - 1];
        let shared = objects.iter().zip(self.open).take_while(|(new, open)| new == open).count();
        self.json.reserve(64);
        self.close_all_but(shared);
        self.open = objects;
        let mut before = ",\"";
        for name in &path[shared..] {
            self.json.raw(before).raw(name).raw("\":");
            before = "{\"";
        }
        &mut self.json
    }

    fn close_all_but(&mut self, objects: usize) {
        self.json.extend(self.open[objects..].iter().map(|_| b'}'));
    }

    /// The fields, each after a comma, with `body_fields` merged in.
    pub fn finish(mut self, body_fields: &[(String, Value)]) -> Result<Vec<u8>, ModelError> {
        self.close_all_but(0);
        if body_fields.is_empty() {
            return Ok(self.json);
        }
        let object = [b"{", self.json.get(1..).unwrap_or_default(), b"}"].concat();
        let mut fields = serde_json::from_slice(&object).expect("`set` writes JSON");
        for (name, value) in body_fields {
            if RESERVED.contains(&name.as_str()) {
                return Err(ModelError::config(format!(
                    "the body field `{name}` comes from the conversation, and cannot be set"
                )));
            }
            merge(&mut fields, name, value);
        }
        let mut json = Vec::new();
        for (name, value) in &fields {
            json.raw(",").json(name).raw(":").json(value);
        }
        Ok(json)
    }
}

fn merge(fields: &mut Map<String, Value>, name: &str, value: &Value) {
    match (fields.get_mut(name), value) {
        (Some(Value::Object(fields)), Value::Object(changes)) => {
            changes.iter().for_each(|(name, value)| merge(fields, name, value));
        }
        (_, Value::Null) => drop(fields.shift_remove(name)),
        _ => drop(fields.insert(name.to_owned(), value.clone())),
    }
}
