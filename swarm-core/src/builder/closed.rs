//! Whether a JSON Schema admits only values that cannot carry text.

use serde_json::Value;

use crate::__private::MAX_CLOSED_LENGTH;

/// False wherever it is in doubt. The schema's depth has been limited.
pub(super) fn is_closed(schema: &Value) -> bool {
    is_closed_within(schema, MAX_CLOSED_LENGTH as u64)
}

/// `room` is the most items that an array may hold, counting those of the arrays inside it.
fn is_closed_within(schema: &Value, room: u64) -> bool {
    // In the older drafts, a `$ref` voids the keywords beside it.
    if schema.get("$ref").is_some() {
        return false;
    }
    let is_closed = |inner: &Value| is_closed_within(inner, room);
    let is_closed_kind = |kind: &Value| match kind.as_str() {
        Some("null" | "boolean" | "integer" | "number") => true,
        Some("array") => schema["maxItems"].as_u64().is_some_and(|most| {
            most <= room
                && schema.get("prefixItems").is_none()
                && is_closed_within(&schema["items"], room / most.max(1))
        }),
        Some("object") => {
            schema["additionalProperties"] == false
                && schema.get("patternProperties").is_none()
                && schema["properties"].as_object().is_none_or(|all| all.values().all(is_closed))
        }
        _ => false,
    };
    let all = |list: &Value, test: &dyn Fn(&Value) -> bool| {
        list.as_array().is_some_and(|list| !list.is_empty() && list.iter().all(test))
    };
    schema["enum"].is_array()
        || schema.get("const").is_some()
        || is_closed_kind(&schema["type"])
        || all(&schema["type"], &is_closed_kind)
        || all(&schema["anyOf"], &is_closed)
        || all(&schema["oneOf"], &is_closed)
}
