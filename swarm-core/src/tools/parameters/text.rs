//! Arguments as text.

use serde_json::{Map, Value};

use super::ArgumentError;
use crate::shorten;

/// How many levels of objects and arrays a call's arguments may have, their own object included.
/// They are saved inside a state, and JSON readers stop at 128 levels.
pub(super) const MAX_DEPTH: usize = 32;

/// Reads a call's arguments as a model wrote them. Nothing, blanks and `null` mean `{}`, and an
/// object may be encoded a second time as a string.
pub(crate) fn parse_arguments(text: &str) -> Result<Map<String, Value>, ArgumentError> {
    let value = match parse(text)? {
        Value::String(inner) => parse(&inner).unwrap_or(Value::String(inner)),
        value => value,
    };
    match value {
        _ if depth(&value) > MAX_DEPTH => Err(too_deep()),
        Value::Object(arguments) => Ok(arguments),
        Value::Null => Ok(Map::new()),
        other => Err(ArgumentError(format!(
            "the arguments must be a JSON object, not {}",
            preview(&other)
        ))),
    }
}

fn parse(text: &str) -> Result<Value, ArgumentError> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(text).map_err(|error| {
        let cause = error.to_string();
        if cause.starts_with("recursion limit") {
            too_deep()
        } else if error.is_eof() {
            ArgumentError(format!("the arguments are cut off, and so not valid JSON: {cause}"))
        } else {
            ArgumentError(format!("the arguments are not valid JSON: {cause}"))
        }
    })
}

fn too_deep() -> ArgumentError {
    ArgumentError(format!("the arguments are nested more than {MAX_DEPTH} levels deep"))
}

pub(super) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Whether this is a way of saying that an optional property has no value.
pub(super) fn is_blank(given: &Value) -> bool {
    given.is_null() || given.as_str().is_some_and(|text| matches!(text.trim(), "" | "null"))
}

/// A few words about a value, however large it is.
pub(super) fn preview(value: &Value) -> String {
    match value {
        Value::String(text) => Value::from(shorten(text, 60)).to_string(),
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        scalar => scalar.to_string(),
    }
}
