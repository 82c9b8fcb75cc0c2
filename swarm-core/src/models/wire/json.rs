//! Parsing what a server sends, within a limit on its elements.

use serde::Deserialize;

use super::failure;
use crate::models::{ModelError, ModelErrorKind};

/// The limit on JSON elements, each of which takes far more memory than text.
pub(super) const MAX_ELEMENTS: usize = 1_000_000;

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ModelError> {
    if json.len() > MAX_ELEMENTS {
        check_elements(elements(json))?;
    }
    serde_json::from_str(json).map_err(unreadable)
}

fn unreadable(error: serde_json::Error) -> ModelError {
    if error.is_eof() { failure::cut() } else { failure::malformed(&error.to_string()) }
}

/// Counts the commas and opening brackets outside strings.
pub(super) fn elements(json: &str) -> usize {
    let (mut bytes, mut in_string, mut found) = (json.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_string => found += 1,
            _ => {}
        }
    }
    found
}

pub(super) fn check_elements(found: usize) -> Result<(), ModelError> {
    if found > MAX_ELEMENTS {
        let why = format!("the response has more than {MAX_ELEMENTS} JSON elements");
        return Err(ModelError::new(ModelErrorKind::TooLarge, why));
    }
    Ok(())
}
