//! A tool's schema in a form that every API takes, and in Gemini's and Ollama's subsets of that.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::json_schema::{
    MAX_INLINED_BYTES, MAX_INLINED_DEPTH, STANDARD_FORMATS, is_among, leads_to, list, resolve,
};

pub(super) type Node = Map<String, Value>;

const GEMINI_KEYWORDS: &str = "$id $defs $ref $anchor type format title description enum items \
    prefixItems minItems maxItems minimum maximum anyOf properties additionalProperties required";

/// Ollama decodes a property into a struct with these fields, and drops the rest.
const OLLAMA_KEYWORDS: &str = "type description enum items anyOf properties required";
/// A schema that moves into a description is quoted, with any that have moved into its own. That
/// doubles their backslashes at each level, so one that has come this far is left out instead.
const QUOTED_TOO_OFTEN: &str = r#"\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\""#;

/// The schemas directly inside this one. Values under `enum`, `default` and the like are data.
pub(super) fn children(node: &mut Node) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "patternProperties", Value::Object(named)) => {
                found.extend(named.values_mut());
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(listed)) => {
                found.extend(listed);
            }
            ("items", one) => found.push(one),
            ("additionalProperties" | "not", one) if one.is_object() => found.push(one),
            _ => {}
        }
    }
    found
}

/// Changes each schema, inner ones first.
fn rewrite(schema: &mut Value, change: &impl Fn(&mut Node)) {
    if *schema == true {
        *schema = json!({});
    } else if *schema == false {
        *schema = json!({ "description": "Leave this out." });
    }
    if let Some(node) = schema.as_object_mut() {
        if node.get("items").is_some_and(|items| items == false) {
            let positions = node.get("prefixItems").and_then(Value::as_array).map_or(0, Vec::len);
            node.extend([("items".into(), json!({})), ("maxItems".into(), positions.into())]);
        }
        children(node).into_iter().for_each(|child| rewrite(child, change));
        change(node);
    }
}

/// Moves a keyword that an API refuses into the description, where the model still reads it.
pub(super) fn describe(node: &mut Node, keyword: &str) {
    let Some(value) = node.shift_remove(keyword) else { return };
    let value = value.to_string();
    if value.contains(QUOTED_TOO_OFTEN) {
        return;
    }
    let description = node.get("description").and_then(Value::as_str).unwrap_or_default();
    let description = format!("{description} ({keyword}: {value})");
    node.insert("description".into(), description.trim_start().into());
}

/// The schema without the constructs that some API or local server refuses.
pub(super) fn portable(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    if !root.contains_key("$defs")
        && let Some(definitions) = root.shift_remove("definitions")
    {
        root.insert("$defs".into(), definitions);
    }
    flatten_root(&mut root);
    let mut root = Value::Object(root);
    rewrite(&mut root, &simplify);
    root
}

/// A root must be a plain object, so it takes the properties of whatever it is made of.
fn flatten_root(root: &mut Node) {
    let whole = Value::Object(root.clone());
    let (mut parts, mut required) = (vec![&whole], list(&whole["required"]).to_vec());
    for keyword in ["$ref", "allOf", "anyOf", "oneOf"] {
        let branches = match whole.get(keyword) {
            Some(Value::Array(branches)) => branches,
            Some(_) => std::slice::from_ref(&whole),
            None => continue,
        };
        let is_choice = matches!(keyword, "anyOf" | "oneOf");
        for branch in branches {
            let name = branch["$ref"].as_str().and_then(|path| path.rsplit('/').next());
            let branch = name.and_then(|name| whole["$defs"].get(name)).unwrap_or(branch);
            parts.push(branch);
            for name in list(&branch["required"]) {
                if !is_choice && !required.contains(name) {
                    required.push(name.clone());
                }
            }
        }
        if is_choice {
            describe(root, keyword);
        } else {
            root.shift_remove(keyword);
        }
    }
    describe(root, "enum");
    describe(root, "not");
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), all_properties(&parts).into());
    if !required.is_empty() || root.contains_key("required") {
        root.insert("required".into(), required.into());
    }
}

/// The properties of several schemas. One on which they differ may take any of its forms.
fn all_properties(parts: &[&Value]) -> Node {
    let (mut properties, mut seen) = (Node::new(), HashSet::new());
    let all = parts.iter().filter_map(|part| part["properties"].as_object()).flatten();
    for (name, form) in all.filter(|property| seen.insert(*property)) {
        if let Value::Array(forms) = properties.entry(name).or_insert(json!([])) {
            forms.push(form.clone());
        }
    }
    for forms in properties.values_mut() {
        *forms = if list(forms).len() == 1 { forms[0].take() } else { json!({ "anyOf": forms }) };
    }
    properties
}

fn simplify(node: &mut Node) {
    node.shift_remove("$schema");
    if node.get("format").and_then(Value::as_str).is_some_and(|f| !is_among(f, STANDARD_FORMATS)) {
        node.shift_remove("format");
    }
    // Servers compile a pattern with their own engines, and refuse what those lack.
    let is_exotic =
        |pattern: &str| ["(?=", "(?!", "(?<", "\\p", "\\P"].iter().any(|it| pattern.contains(it));
    if node.get("pattern").and_then(Value::as_str).is_some_and(is_exotic) {
        describe(node, "pattern");
    }
    if node.get("enum").and_then(Value::as_array).is_some_and(Vec::is_empty) {
        describe(node, "enum");
    }
    if let Some(value) = node.shift_remove("const") {
        node.insert("enum".into(), json!([value]));
    }
    if node.get("items").is_some_and(Value::is_array)
        && let Some(positions) = node.shift_remove("items")
    {
        node.insert("prefixItems".into(), positions);
    }
    if let Some(Value::String(path)) = node.get_mut("$ref") {
        *path = path.replacen("#/definitions/", "#/$defs/", 1);
    }
    if !node.contains_key("anyOf")
        && let Some(branches) = alternatives(node)
    {
        node.insert("anyOf".into(), branches);
    }
    if node.get("type").is_some_and(|kind| kind == "array") {
        node.entry("items").or_insert(json!({}));
    }
}

/// Takes out whatever is better said as `anyOf`: `oneOf`, a lone `allOf`, a list of types, or a
/// `$ref` with siblings.
fn alternatives(node: &mut Node) -> Option<Value> {
    if node.contains_key("oneOf") {
        return node.shift_remove("oneOf");
    }
    if node.get("allOf").and_then(Value::as_array).is_some_and(|all| all.len() == 1) {
        return node.shift_remove("allOf");
    }
    if node.len() > 1 && node.contains_key("$ref") {
        return Some(json!([{ "$ref": node.shift_remove("$ref") }]));
    }
    let types = node.get("type")?.as_array()?.clone();
    node.shift_remove("type");
    let mut constraints = std::mem::take(node);
    for annotation in ["description", "title", "default"] {
        node.extend(constraints.shift_remove_entry(annotation));
    }
    let allows_null =
        constraints.get("enum").and_then(Value::as_array).is_none_or(|e| e.contains(&Value::Null));
    if let Some(Value::Array(values)) = constraints.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    let mut branch = |kind: Value| {
        let mut branch = Node::from_iter([("type".to_owned(), kind.clone())]);
        // Inner schemas go to their own type alone, or nesting would multiply them.
        for (owner, keywords) in [
            ("object", "properties required additionalProperties patternProperties"),
            ("array", "items prefixItems"),
        ] {
            let taken = keywords.split(' ').filter(|_| kind == owner);
            branch.extend(taken.filter_map(|keyword| constraints.shift_remove_entry(keyword)));
        }
        if kind != "null" {
            let flat = |(k, v): &(&String, &Value)| *k == "enum" || !v.is_object() && !v.is_array();
            let own = constraints.iter().filter(flat).filter(|(k, _)| applies_to(k, &kind));
            branch.extend(own.map(|(k, v)| (k.clone(), v.clone())));
        }
        if kind == "array" {
            branch.entry("items").or_insert(json!({}));
        }
        Value::Object(branch)
    };
    let kinds =
        types.into_iter().filter(|kind| kind.is_string() && (allows_null || kind != "null"));
    Some(kinds.map(&mut branch).collect())
}

fn applies_to(keyword: &str, kind: &Value) -> bool {
    if is_among(keyword, "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf") {
        kind == "number" || kind == "integer"
    } else {
        kind == "string" || !is_among(keyword, "pattern format minLength maxLength")
    }
}

/// Whether Anthropic takes this as the name of a parameter.
pub(super) fn is_anthropic_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// A parameter whose name Anthropic refuses, such as `$filter`, moves into the description. The
/// model can still send it.
pub(super) fn anthropic(schema: &Value) -> Value {
    let mut schema = portable(schema);
    let Some(root) = schema.as_object_mut() else { return schema };
    for (keyword, label) in [("properties", "more properties"), ("required", "also required")] {
        let refused: Value = match root.get_mut(keyword) {
            Some(Value::Object(all)) => {
                let (kept, refused): (Node, Node) =
                    std::mem::take(all).into_iter().partition(|(name, _)| is_anthropic_name(name));
                *all = kept;
                refused.into()
            }
            Some(Value::Array(all)) => {
                all.extract_if(.., |name| !name.as_str().is_some_and(is_anthropic_name)).collect()
            }
            _ => continue,
        };
        if refused != json!({}) && refused != json!([]) {
            root.shift_remove("additionalProperties");
            root.insert(label.into(), refused);
            describe(root, label);
        }
    }
    schema
}

fn describe_all_but(node: &mut Node, keywords: &str) {
    let unknown = node.keys().filter(|keyword| !is_among(keyword, keywords));
    for keyword in unknown.cloned().collect::<Vec<_>>() {
        describe(node, &keyword);
    }
}

pub(super) fn ollama(schema: &Value) -> Value {
    let whole = portable(schema);
    let mut schema = whole.clone();
    let mut room = MAX_INLINED_BYTES;
    let mut is_complete = true;
    for property in schema["properties"].as_object_mut().into_iter().flat_map(Map::values_mut) {
        is_complete &= inline(property, &whole, 0, &mut room);
        rewrite(property, &|node| {
            node.shift_remove("title");
            node.retain(|keyword, value| keyword != "additionalProperties" || *value != false);
            describe_all_but(node, OLLAMA_KEYWORDS);
        });
    }
    if let Some(root) = schema.as_object_mut().filter(|_| is_complete) {
        root.shift_remove("$defs");
    }
    schema
}

/// Replaces references with what they refer to, and says whether all are gone. Cycles remain.
fn inline(schema: &mut Value, root: &Value, depth: usize, room: &mut usize) -> bool {
    if let Some(reference) = schema["$ref"].as_str()
        && let Some(target) = resolve(root, reference)
    {
        if *room == 0 || depth > MAX_INLINED_DEPTH || leads_to(reference, target, root) {
            return false;
        }
        *room = room.saturating_sub(target.to_string().len());
        *schema = target.clone();
        return inline(schema, root, depth + 1, room);
    }
    let mut is_complete = true;
    for child in schema.as_object_mut().map(children).unwrap_or_default() {
        is_complete &= inline(child, root, depth + 1, room);
    }
    is_complete
}

pub(super) fn gemini(schema: &Value) -> Value {
    let mut schema = portable(schema);
    rewrite(&mut schema, &|node| describe_all_but(node, GEMINI_KEYWORDS));
    // It refuses a required property that has no schema.
    rewrite(&mut schema, &|node| {
        let required = node.get("required").cloned().unwrap_or_default();
        for name in list(&required).iter().filter_map(Value::as_str) {
            if let Value::Object(properties) = node.entry("properties").or_insert(json!({})) {
                properties.entry(name).or_insert(json!({}));
            }
        }
    });
    // It takes a cycle only through a property that is not required.
    let whole = schema.clone();
    let names = whole["$defs"].as_object().into_iter().flat_map(Map::keys);
    for reference in names.map(|name| format!("#/$defs/{name}")).chain(["#".into()]) {
        let Some(definition) = schema.pointer_mut(&reference[1..]) else { continue };
        rewrite(definition, &|node| {
            let properties = node.get("properties").cloned().unwrap_or_default();
            if let Some(Value::Array(required)) = node.get_mut("required") {
                required.retain(|name| {
                    let property = &properties[name.as_str().unwrap_or_default()];
                    !leads_to(&reference, property, &whole)
                });
            }
        });
    }
    schema
}
