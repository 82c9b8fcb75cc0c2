//! A tool's schema for strict mode, in which the API lets the model write nothing else.
//!
//! A schema that strict mode would narrow, such as a map, has no strict form and is sent as it is.

use serde_json::{Value, json};

use super::schema::{Node, children, describe, is_anthropic_name, portable};
use crate::json_schema::{is_among, list};

const STRUCTURE: &str =
    "type properties required additionalProperties items enum anyOf description";
const FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";
/// These only narrow or annotate a value, so the description can carry them.
const DESCRIBABLE: &str = "default format pattern minLength maxLength minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems examples \
    deprecated readOnly writeOnly $comment";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Vendor {
    OpenAi,
    Anthropic,
}

/// What the vendors' limits count.
#[derive(Default)]
pub(super) struct Counts {
    pub optional: usize,
    pub unions: usize,
    properties: usize,
    enum_values: usize,
}

/// The strict form and what it counts for, or `None` if the schema has no such form.
pub(super) fn strict(schema: &Value, vendor: Vendor) -> Option<(Value, Counts)> {
    // `portable` makes any root look like a plain object, which would then be closed.
    let composed = ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|k| schema.get(k).is_some());
    let mut names = schema["properties"].as_object()?.keys();
    if composed || vendor == Vendor::Anthropic && !names.all(|name| is_anthropic_name(name)) {
        return None;
    }
    let (mut schema, mut counts) = (portable(schema), Counts::default());
    close(&mut schema, vendor, 1, &mut counts)?;
    // OpenAI takes 1,000 values, but limits the length of their text from 250 on.
    (counts.properties <= 5000 && counts.enum_values <= 250).then_some((schema, counts))
}

/// Makes a schema and all inside it strict, or gives `None` if that would change what it admits.
fn close(schema: &mut Value, vendor: Vendor, depth: usize, counts: &mut Counts) -> Option<()> {
    let node = schema.as_object_mut().filter(|_| depth <= 10)?;
    node.shift_remove("title");
    for keyword in node.keys().cloned().collect::<Vec<_>>() {
        if accepts(vendor, &keyword, &node[&keyword]) {
            continue;
        }
        if !is_among(&keyword, DESCRIBABLE) {
            return None;
        }
        describe(node, &keyword);
    }
    let ways_to_type = ["type", "anyOf", "$ref"].iter().filter(|k| node.contains_key(**k)).count();
    let values = node.get("enum").map_or(&[][..], list);
    if ways_to_type != 1 || values.iter().any(|value| value.is_object() || value.is_array()) {
        return None;
    }
    counts.enum_values += values.len();
    counts.unions += usize::from(node.contains_key("anyOf"));
    for child in children(node) {
        close(child, vendor, depth + 1, counts)?;
    }
    if node.get("type").is_some_and(|kind| kind == "object") {
        // Below the root, an open object that lists no properties is meant to take any.
        let lists_none = node.get("properties")?.as_object()?.is_empty();
        if depth > 1 && lists_none && !node.contains_key("additionalProperties") {
            return None;
        }
        close_object(node, vendor, counts)
    } else {
        (!node.contains_key("properties")).then_some(())
    }
}

fn accepts(vendor: Vendor, keyword: &str, value: &Value) -> bool {
    match (keyword, vendor) {
        ("format", _) => value.as_str().is_some_and(|format| is_among(format, FORMATS)),
        ("$defs" | "$ref" | "minimum" | "maximum" | "minItems" | "maxItems", Vendor::OpenAi) => {
            true
        }
        ("default", Vendor::Anthropic) => true,
        _ => is_among(keyword, STRUCTURE),
    }
}

fn close_object(node: &mut Node, vendor: Vendor, counts: &mut Counts) -> Option<()> {
    if *node.entry("additionalProperties").or_insert(false.into()) != false {
        return None;
    }
    let required = node.entry("required").or_insert(json!([])).as_array()?.clone();
    let properties = node.get_mut("properties")?.as_object_mut()?;
    if !required.iter().all(|name| name.as_str().is_some_and(|n| properties.contains_key(n))) {
        return None;
    }
    counts.properties += properties.len();
    for (_, property) in properties.iter_mut().filter(|(n, _)| !required.contains(&json!(n))) {
        counts.optional += 1;
        if vendor == Vendor::OpenAi {
            allow_null(property.as_object_mut()?)?;
        }
    }
    if vendor == Vendor::OpenAi {
        let all: Value = properties.keys().cloned().collect();
        node.insert("required".into(), all);
    }
    Some(())
}

/// Lets `null` stand for "absent", unless it already means something else.
fn allow_null(property: &mut Node) -> Option<()> {
    let description = property.shift_remove_entry("description");
    let mut branches = match property.shift_remove("anyOf") {
        Some(Value::Array(branches)) => branches,
        _ => vec![std::mem::take(property).into()],
    };
    if branches.iter().any(|branch| branch["type"] == "null") {
        return None;
    }
    branches.push(json!({ "type": "null" }));
    property.insert("anyOf".into(), branches.into());
    property.extend(description);
    Some(())
}

/// The schema for either of OpenAI's formats, and whether it is strict.
pub(super) fn for_openai(schema: &Value, wanted: bool) -> (Value, bool) {
    match wanted.then(|| strict(schema, Vendor::OpenAi)).flatten() {
        Some((schema, _)) => (schema, true),
        None => (portable(schema), false),
    }
}
