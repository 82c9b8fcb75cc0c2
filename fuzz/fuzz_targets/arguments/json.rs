//! Turns a fuzzer's bytes into JSON that is mostly made of words which mean something.

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use swarm_core::json;
use swarm_core::serde_json::Value;

/// The names in `tools.rs`, and values at the edges of what converts.
pub const ARGUMENT_WORDS: &str = "count|offset|ratio|name|letter|urgent|sizes|tags|labels|pair|\
    part|brake|parcel|tree|amount|anything|sku|grams|weight|approved|Rim|Disc|kind|Letter|Crate|\
    postcode|children|Leaf|Node|12345|0|1|-1|+2|3.0|1e39|18446744073709551616|True|null| |";

pub const SCHEMA_WORDS: &str = "type|object|array|string|integer|number|boolean|null|properties|\
    required|additionalProperties|patternProperties|items|prefixItems|anyOf|oneOf|allOf|enum|\
    const|default|description|format|pattern|minimum|exclusiveMaximum|maxLength|minItems|\
    minProperties|uniqueItems|nullable|$ref|$defs|#|#/$defs/a|#/$defs/b|#/properties/a|#/%24defs|a|b|1|";

/// Most of its keywords have values of the right kind, since any other schema is just refused.
pub fn schema(bytes: &mut Unstructured<'_>, words: &[&str]) -> Result<Value> {
    let mut whole = json!({});
    for _ in 0..bytes.int_in_range(0..=4)? {
        let keyword = *bytes.choose(words)?;
        let mut inner = || schema(bytes, words);
        whole[keyword] = match keyword {
            "properties" | "patternProperties" | "$defs" => json!({ "a": inner()?, "b": inner()? }),
            "anyOf" | "oneOf" | "prefixItems" => json!([inner()?, inner()?]),
            "allOf" => json!([inner()?]),
            "items" | "additionalProperties" => inner()?,
            "required" => json!([bytes.choose(&["a", "b", "1"])?]),
            "type" | "$ref" => (*bytes.choose(words)?).into(),
            _ => value(bytes, words)?,
        };
    }
    Ok(whole)
}

pub fn object(bytes: &mut Unstructured<'_>, words: &[&str]) -> Result<Value> {
    let fields = 0..bytes.int_in_range(0..=3)?;
    fields.map(|_| Ok((*bytes.choose(words)?, value(bytes, words)?))).collect()
}

pub fn value(bytes: &mut Unstructured<'_>, words: &[&str]) -> Result<Value> {
    Ok(match bytes.int_in_range(0..=11_u8)? {
        0 => Value::Null,
        1 => bytes.arbitrary::<bool>()?.into(),
        2 => bytes.arbitrary::<i8>()?.into(),
        3 => bytes.arbitrary::<i64>()?.into(),
        4 => bytes.arbitrary::<f64>()?.into(),
        // Cut short, since each further encoding doubles the backslashes.
        5 => format!("{:.1000}", value(bytes, words)?.to_string()).into(),
        6 | 7 => (*bytes.choose(words)?).into(),
        8 => (0..bytes.int_in_range(0..=3)?).map(|_| value(bytes, words)).collect::<Result<_>>()?,
        _ => object(bytes, words)?,
    })
}
