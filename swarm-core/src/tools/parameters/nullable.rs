//! Respells OpenAPI's `nullable: true` as JSON Schema, so that what a model is shown and both
//! validators agree on where a `null` may go.

use serde_json::{Map, Value, json};

/// Keywords that could still refuse a `null` that `type` and `enum` admit.
const COMBINING: [&str; 5] = ["$ref", "allOf", "anyOf", "oneOf", "const"];

/// Rewrites every schema inside this one. The arguments as a whole are never `null`.
pub(super) fn respell(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.shift_remove("nullable");
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("const" | "enum" | "default" | "example" | "examples", _) => {}
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(named),
            ) => named.values_mut().for_each(respell_inner),
            (_, Value::Array(parts)) => parts.iter_mut().for_each(respell_inner),
            (_, nested) => respell_inner(nested),
        }
    }
}

fn respell_inner(schema: &mut Value) {
    let is_nullable = schema["nullable"] == true;
    respell(schema);
    if is_nullable && let Value::Object(schema) = schema {
        admit_null(schema);
    }
}

fn admit_null(schema: &mut Map<String, Value>) {
    if let Some(kind) = schema.get_mut("type").filter(|it| it.is_string() && *it != "null") {
        *kind = json!([kind]);
    }
    for (keyword, null) in [("type", "null".into()), ("enum", Value::Null)] {
        if let Some(Value::Array(options)) = schema.get_mut(keyword)
            && !options.contains(&null)
        {
            options.push(null);
        }
    }
    let combined = COMBINING.iter().filter_map(|keyword| schema.shift_remove_entry(*keyword));
    let combined: Map<_, _> = combined.collect();
    if !combined.is_empty() {
        schema.insert("anyOf".into(), json!([combined, { "type": "null" }]));
    }
}
