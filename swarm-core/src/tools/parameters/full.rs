//! Enforces the rest of JSON Schema, with the `jsonschema` crate.

use jsonschema::paths::LocationSegment;
use jsonschema::{Draft, Validator};
use serde_json::Value;

use super::ArgumentError;
use crate::json_schema::is_among;
use crate::shorten;

/// Rules that only the full validator enforces, and that it ignores in draft 4.
const AFTER_DRAFT_4: &str =
    "contains dependentRequired dependentSchemas if unevaluatedItems unevaluatedProperties";

pub(super) struct FullValidator(Validator);

impl FullValidator {
    /// Fails on a schema that is not valid, or that refers to another document.
    pub fn new(schema: &Value, _unsupported: &str) -> Result<Self, String> {
        let options = || jsonschema::options().offline().should_validate_formats(false);
        // A schema that names no draft may be written in an older one.
        let older = [Draft::Draft201909, Draft::Draft4].into_iter();
        let mut older = older.filter(|draft| {
            schema.get("$schema").is_none() && (*draft != Draft::Draft4 || !has_later_rule(schema))
        });
        let validator = options().build(schema).or_else(|error| {
            older.find_map(|draft| options().with_draft(draft).build(schema).ok()).ok_or(error)
        });
        validator.map(Self).map_err(|error| {
            let place = shorten(error.instance_path().as_str(), 200);
            format!("it is not valid at `#{place}`: {}", shorten(&error.to_string(), 300))
        })
    }

    pub fn validate(&self, arguments: &Value) -> Result<(), ArgumentError> {
        self.0.validate(arguments).map_err(|error| {
            let segments = error.instance_path().iter().map(|segment| match segment {
                LocationSegment::Property(name) => format!(".{name}"),
                LocationSegment::Index(index) => format!("[{index}]"),
            });
            let subject = match segments.collect::<String>().get(1..) {
                Some(path) => format!("`{}`", shorten(path, 200)),
                None => "the arguments".into(),
            };
            ArgumentError(shorten(&format!("{subject}: {}", error.masked_with("the value")), 1000))
        })
    }
}

fn has_later_rule(schema: &Value) -> bool {
    match schema {
        Value::Array(parts) => parts.iter().any(has_later_rule),
        Value::Object(keywords) => keywords.iter().any(|(keyword, value)| match value {
            Value::Object(named) if keyword == "properties" => named.values().any(has_later_rule),
            _ => is_among(keyword, AFTER_DRAFT_4) || has_later_rule(value),
        }),
        _ => false,
    }
}
