//! Reading JSON Schema, for both the parameters of `tools` and the dialects of `models`.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

/// Past either limit a reference stays a reference, so a small schema cannot become a huge one.
pub(crate) const MAX_INLINED_BYTES: usize = 128 << 10;
pub(crate) const MAX_INLINED_DEPTH: usize = 40;

pub(crate) const STANDARD_FORMATS: &str = "date-time date time duration email idn-email hostname \
    idn-hostname ipv4 ipv6 uri uri-reference iri iri-reference uuid uri-template json-pointer \
    relative-json-pointer regex";

/// Whether `word` is one of `words`, which have spaces between them.
pub(crate) fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// The items of an array. Anything else has none.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What a reference to a place in the same document leads to.
pub(crate) fn resolve<'s>(document: &'s Value, reference: &str) -> Option<&'s Value> {
    document.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// Whether `schema` holds the reference `goal`, or refers to a part of the document that does.
pub(crate) fn leads_to(goal: &str, schema: &Value, document: &Value) -> bool {
    let (mut unvisited, mut followed) = (vec![schema], HashSet::new());
    while let Some(value) = unvisited.pop() {
        match value["$ref"].as_str() {
            Some(reference) if reference == goal => return true,
            Some(reference) if followed.insert(reference) => {
                unvisited.extend(resolve(document, reference));
            }
            _ => {}
        }
        let keywords = value.as_object().into_iter().flat_map(Map::iter);
        unvisited.extend(keywords.filter(|(name, _)| *name != "$defs").map(|(_, inner)| inner));
        unvisited.extend(list(value));
    }
    false
}
