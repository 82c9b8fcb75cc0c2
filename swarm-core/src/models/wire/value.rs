//! Reading parsed JSON that may be of any shape.

use serde_json::Value;

pub(super) use crate::json_schema::list;

/// A token count, however the server wrote it.
pub(super) fn count(value: &Value) -> u64 {
    match value {
        Value::Number(number) => number.as_f64().unwrap_or_default() as u64,
        Value::String(digits) => digits.parse().unwrap_or_default(),
        _ => 0,
    }
}

/// A string as it is, nothing for `null`, and the JSON of anything else.
pub(super) fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Reads the fields of a value that may be of any shape.
pub(super) trait Fields {
    /// The field if it is a string, or else `""`.
    fn text(&self, name: &str) -> &str;
    /// Takes the field out, giving `null` if there is none.
    fn remove(&mut self, name: &str) -> Value;
    /// Adds to the end of a field's text.
    fn append(&mut self, name: &str, more: &str);
}

impl Fields for Value {
    fn text(&self, name: &str) -> &str {
        self[name].as_str().unwrap_or_default()
    }

    fn remove(&mut self, name: &str) -> Value {
        self.as_object_mut().and_then(|fields| fields.shift_remove(name)).unwrap_or_default()
    }

    fn append(&mut self, name: &str, more: &str) {
        match self.as_object_mut().map(|fields| fields.entry(name).or_insert(Value::Null)) {
            Some(Value::String(text)) => text.push_str(more),
            Some(other) => *other = more.into(),
            None => {}
        }
    }
}

/// The items of an array. Anything else has none.
pub(super) fn into_items(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { Vec::new() }
}
