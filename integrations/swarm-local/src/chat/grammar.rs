//! What the model may write, in llguidance's dialect of Lark.

use llguidance::JsonCompileOptions;
use llguidance::toktrie::TokenId;
use serde_json::{Value, json};
use swarm_core::models::ToolSpec;

/// What follows a call's arguments.
pub(super) const CALL_TAIL: &str = "}\n";

const COMPOSERS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// A template's tag: its special token, or else its spelling.
pub(super) fn marker(name: &str, token: Option<TokenId>) -> String {
    token.map_or_else(|| literal(name), |token| format!("<[{token}]>"))
}

pub(super) fn text() -> String {
    r"start: /\s*\S(?s:.*)/".into()
}

pub(super) fn one_of(texts: &[String]) -> String {
    format!("start: {}", Vec::from_iter(texts.iter().map(|text| literal(text))).join(" | "))
}

/// The tag that opens a call.
pub(super) fn call(tag: &str) -> String {
    format!("start: {tag}")
}

/// The end of the reply, or the tag that opens another call.
pub(super) fn end_or_call(tag: &str) -> String {
    format!("start: (\"\\n\"? {tag})?")
}

/// Text, the tag that opens a call, or both.
///
/// A small model that means to call often writes bare JSON, or copies a heading or a quotation
/// from its prompt. Text may therefore not begin as those do.
pub(super) fn text_or_call(tag: &str) -> String {
    format!("start: TEXT | TEXT? {tag}\nTEXT: /[^\\s<>{{\\[](?s:.*)/")
}

/// What stands between a call's tag and its arguments.
pub(super) fn call_head(tool: &ToolSpec) -> String {
    format!("\n{{\"name\": {}, \"arguments\":", json!(tool.name()))
}

/// The arguments, with the characters on either side, since the model's tokens span them.
pub(super) fn arguments(tool: &ToolSpec) -> String {
    let mut schema = tool.parameters().as_object().cloned().unwrap_or_default();
    schema.insert("type".into(), json!("object"));
    let mut schema = Value::Object(schema);
    close(&mut schema);
    let layout = JsonCompileOptions {
        item_separator: ", ".into(),
        key_separator: ": ".into(),
        whitespace_flexible: false,
        coerce_one_of: true,
        // The conversation checks arguments anyway, so an unknown keyword need not be fatal.
        lenient: true,
        ..JsonCompileOptions::default()
    };
    layout.apply_to(&mut schema);
    format!("start: \" \" arguments {}\narguments: %json {schema}", literal(CALL_TAIL))
}

/// Lark's strings are JSON's.
fn literal(text: &str) -> String {
    json!(text).to_string()
}

/// Leaves no room in `schema` for invented keys.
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
