//! The arguments that the model is asked to write for a tool.

use serde_json::{Value, json};
use swarm_core::graph::NOTE_PARAMETER;
use swarm_core::models::{ToolKind, ToolSpec};

const COMPOSERS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// The tool's schema, with no room for invented keys.
pub(super) fn for_decoding(tool: &ToolSpec) -> Value {
    let mut schema = tool.parameters().as_object().cloned().unwrap_or_default();
    schema.insert("type".into(), json!("object"));
    // The receiver sees the whole conversation, and a small model's note would only mislead it.
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut)
        && tool.kind() == ToolKind::Handoff
        && !is_required(tool, NOTE_PARAMETER)
    {
        properties.shift_remove(NOTE_PARAMETER);
    }
    let mut schema = Value::Object(schema);
    close(&mut schema);
    schema
}

fn close(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    // Keys may come from a sibling keyword too, and closing the object would shut those out.
    let is_composed = COMPOSERS.iter().any(|key| schema.contains_key(*key));
    let has_properties = schema.contains_key("properties");
    if has_properties && !is_composed {
        schema.entry("additionalProperties").or_insert(json!(false));
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(map)) => {
                map.values_mut().for_each(close)
            }
            ("prefixItems", Value::Array(list)) => list.iter_mut().for_each(close),
            ("anyOf" | "oneOf", Value::Array(list)) if !has_properties => {
                list.iter_mut().for_each(close)
            }
            ("items", items) => close(items),
            _ => {}
        }
    }
}

/// Each parameter's name and description.
pub(super) fn parameters(tool: &ToolSpec) -> Vec<(String, String)> {
    let schema = for_decoding(tool);
    let describe = |schema: &Value| schema["description"].as_str().unwrap_or_default().to_owned();
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, schema)| (name.clone(), describe(schema))).collect()
}

/// Whether there is anything for the model to write.
pub(super) fn takes_arguments(tool: &ToolSpec) -> bool {
    !parameters(tool).is_empty() || COMPOSERS.iter().any(|key| tool.parameters().get(key).is_some())
}

pub(super) fn is_required(tool: &ToolSpec, parameter: &str) -> bool {
    tool.parameters()["required"].as_array().is_some_and(|names| names.contains(&json!(parameter)))
}

/// Whether the schema itself offers `value`, as a choice or a default.
pub(super) fn offers(schema: &Value, value: &Value) -> bool {
    match schema {
        Value::Object(schema) => schema.iter().any(|(keyword, inner)| match keyword.as_str() {
            "enum" if inner.as_array().is_some_and(|choices| choices.contains(value)) => true,
            "const" | "default" if inner == value => true,
            _ => offers(inner, value),
        }),
        Value::Array(schemas) => schemas.iter().any(|inner| offers(inner, value)),
        _ => false,
    }
}
