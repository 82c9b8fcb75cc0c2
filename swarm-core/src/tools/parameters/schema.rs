//! Rewrites a JSON Schema into the one neutral form that every API's dialect starts from. This is
//! what models are shown. Arguments are checked against the schema as it was written.

use std::collections::{HashMap, HashSet};

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::marks::MARK_PREFIX;
use super::number::compare;
use super::shape::Source;
use crate::json_schema::{
    MAX_INLINED_BYTES, MAX_INLINED_DEPTH, STANDARD_FORMATS, is_among, leads_to, list, resolve,
};

type Object = Map<String, Value>;

/// Keywords that tell a model nothing, or that refer to what the neutral form no longer has.
const UNWANTED: &str = "$schema $id id $comment $defs definitions title $anchor $dynamicAnchor \
    $dynamicRef $recursiveAnchor $recursiveRef $vocabulary contentSchema";

/// Formats that no API knows, each with a value to show in its place.
const EXAMPLES: [(&str, &str); 3] = [
    ("partial-date-time", "2031-03-14T09:30:00"),
    ("partial-time", "09:30:00"),
    ("zoned-date-time", "2031-03-14T09:30:00[Europe/Paris]"),
];

/// Keywords whose value is a schema, or a list of them.
const NESTING: &str = "items prefixItems additionalItems unevaluatedItems contains \
    additionalProperties unevaluatedProperties propertyNames anyOf allOf oneOf not if then else";

/// Inlines as it goes, because schemars drops a field's bounds when its type is a reference.
pub(super) fn generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into()
}

pub(super) fn admits_null(schema: &Value) -> bool {
    let any = |keyword, test: fn(&Value) -> bool| list(&schema[keyword]).iter().any(test);
    schema["type"] == "null" || any("type", |kind| kind == "null") || any("anyOf", admits_null)
}

/// Whether it describes named fields, and neither a map nor a choice.
pub(super) fn is_struct(schema: &Value) -> bool {
    let has = |keyword| schema.get(keyword).is_some_and(|value| value != false);
    schema["type"] == "object"
        && !["anyOf", "oneOf", "allOf"].into_iter().any(has)
        && (has("properties") || !(has("additionalProperties") || has("patternProperties")))
}

/// The neutral form of a schema for a tool's arguments.
pub(super) fn neutral(written: &Value, source: Source) -> Value {
    let mut rewriter =
        Rewriter { written, source, kept: Vec::new(), cyclic: HashMap::new(), inlined: 0 };
    let mut top = written.as_object().cloned().unwrap_or_default();
    // The root must spell its properties out, even if its type is recursive.
    if let Some(target) = top.get("$ref").and_then(|to| resolve(written, to.as_str()?)) {
        top.shift_remove("$ref");
        top = merge(target, top);
    }
    let mut root = Object::from_iter([("type".into(), "object".into())]);
    root.extend(rewriter.rewrite_object(top, false, 0));
    root["type"] = "object".into();
    if !root.get("properties").is_some_and(Value::is_object) {
        root.insert("properties".into(), json!({}));
    }

    let mut definitions = Object::new();
    while let Some((name, target)) = rewriter.kept.get(definitions.len()).cloned() {
        definitions.insert(name, rewriter.rewrite(target, false, 0));
    }
    if !definitions.is_empty() {
        root.insert("$defs".into(), definitions.into());
    }
    root.into()
}

struct Rewriter<'s> {
    written: &'s Value,
    source: Source,
    /// The schemas that stay behind a reference, by their new names.
    kept: Vec<(String, &'s Value)>,
    /// Whether each reference leads back to itself.
    cyclic: HashMap<String, bool>,
    /// The bytes that inlining has added.
    inlined: usize,
}

impl Rewriter<'_> {
    /// An `optional` field of a Rust type needs no `null`, since leaving it out means the same.
    fn rewrite(&mut self, schema: &Value, optional: bool, depth: usize) -> Value {
        match schema {
            Value::Object(schema) => self.rewrite_object(schema.clone(), optional, depth).into(),
            Value::Bool(false) => false.into(),
            _ => json!({}),
        }
    }

    fn rewrite_object(&mut self, schema: Object, optional: bool, depth: usize) -> Object {
        let mut schema = self.unwrap(schema, optional, depth);
        modernise(&mut schema);
        let format = schema.get("format").and_then(Value::as_str);
        if let Some((_, example)) = EXAMPLES.iter().find(|(name, _)| Some(*name) == format) {
            describe(&mut schema, format!("Written like {example}"));
        }
        schema.retain(|keyword, value| match keyword.as_str() {
            "format" => value.as_str().is_some_and(|format| is_among(format, STANDARD_FORMATS)),
            "required" => !list(value).is_empty(),
            "default" => !value.is_null(),
            "description" | "contentEncoding" | "contentMediaType" => value.is_string(),
            "examples" => value.is_array(),
            "deprecated" | "readOnly" | "writeOnly" => value.is_boolean(),
            mark if mark.starts_with(MARK_PREFIX) => false,
            other => !is_among(other, UNWANTED),
        });
        open_map(&mut schema);

        let required = schema.get("required").cloned().unwrap_or_default();
        let required: HashSet<_> = list(&required).iter().filter_map(Value::as_str).collect();
        for (keyword, value) in &mut schema {
            match (keyword.as_str(), value) {
                ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
                    for (name, nested) in named {
                        let optional = self.source == Source::Types
                            && keyword == "properties"
                            && !required.contains(&**name);
                        *nested = self.rewrite(nested, optional, depth + 1);
                    }
                }
                (keyword, _) if !is_among(keyword, NESTING) => {}
                ("additionalProperties" | "unevaluatedProperties", Value::Bool(_)) => {}
                (_, Value::Array(branches)) => {
                    branches.iter_mut().for_each(|it| *it = self.rewrite(it, false, depth + 1));
                }
                (_, nested) => *nested = self.rewrite(nested, false, depth + 1),
            }
        }

        if let Some(reference) = schema.shift_remove("$ref").and_then(|to| self.keep(to.as_str()?))
        {
            let alone = json!({ "$ref": reference });
            if schema.is_empty() {
                schema.insert("$ref".into(), reference.into());
            } else if let Value::Array(choices) = schema.entry("anyOf").or_insert(json!([]))
                && choices.is_empty()
            {
                choices.push(alone);
            }
        }
        schema
    }

    /// Merges into the schema what it refers to and any lone branch, until neither is left.
    fn unwrap(&mut self, mut schema: Object, optional: bool, depth: usize) -> Object {
        for layer in depth.. {
            if let Some(constant) = schema.shift_remove("const") {
                schema.insert("enum".into(), json!([constant]));
            }
            if !schema.contains_key("anyOf")
                && let Some(choices) = schema.shift_remove("oneOf")
            {
                schema.insert("anyOf".into(), choices);
            }
            if optional {
                remove_null(&mut schema);
            }
            fold_unit_variants(&mut schema);

            let lone = ["allOf", "anyOf"].into_iter().find_map(|keyword| {
                let [branch] = list(schema.get(keyword)?) else { return None };
                Some((keyword, branch.clone()))
            });
            let inlined = || Some(("$ref", self.inline(schema.get("$ref")?.as_str()?, layer)?));
            let Some((keyword, inner)) = lone.or_else(inlined) else { break };
            schema.shift_remove(keyword);
            schema = merge(&inner, schema);
        }
        schema
    }

    fn inline(&mut self, reference: &str, depth: usize) -> Option<Value> {
        let target = resolve(self.written, reference)?;
        let too_much = depth > MAX_INLINED_DEPTH || self.inlined > MAX_INLINED_BYTES;
        let is_cyclic = || leads_to(reference, target, self.written);
        if too_much || *self.cyclic.entry(reference.into()).or_insert_with(is_cyclic) {
            return None;
        }
        self.inlined += target.to_string().len();
        Some(target.clone())
    }

    /// The reference to use in the result. One that leads nowhere is dropped, and so admits all.
    fn keep(&mut self, reference: &str) -> Option<String> {
        let target = resolve(self.written, reference)?;
        let known = self.kept.iter().position(|(_, kept)| std::ptr::eq(*kept, target));
        let index = known.unwrap_or_else(|| {
            let last = reference.rsplit_once('/').map_or("Root", |(_, last)| last);
            let mut name = last.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            while self.kept.iter().any(|(taken, _)| *taken == name) {
                name = format!("{name}_{}", self.kept.len());
            }
            self.kept.push((name, target));
            self.kept.len() - 1
        });
        Some(format!("#/$defs/{}", self.kept[index].0))
    }
}

/// Both schemas as one, with the constraints of both. A field's description replaces its type's.
fn merge(inner: &Value, outer: Object) -> Object {
    let mut merged = inner.as_object().cloned().unwrap_or_default();
    let mut clashes = Object::new();
    for (keyword, value) in outer {
        match (keyword.as_str(), merged.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(fields)), Value::Object(more)) => {
                for (name, field) in more {
                    let field = match (fields.get(&name), field) {
                        (Some(known), Value::Object(field)) => merge(known, field).into(),
                        (Some(known), Value::Bool(true)) => known.clone(),
                        (_, field) => field,
                    };
                    fields.insert(name, field);
                }
            }
            ("required" | "allOf", Some(Value::Array(all)), Value::Array(more)) => {
                all.retain(|it| !more.contains(it));
                all.extend(more);
            }
            (bound, Some(Value::Number(known)), Value::Number(limit)) if is_bound(bound) => {
                let is_lower = bound.to_lowercase().contains("min");
                if compare(&limit, known).is_gt() == is_lower {
                    *known = limit;
                }
            }
            (name, Some(known), value) if *known != value && is_constraint(name) => {
                clashes.insert(keyword, value);
            }
            (_, _, value) => drop(merged.insert(keyword, value)),
        }
    }
    if !clashes.is_empty()
        && let Value::Array(parts) = merged.entry("allOf").or_insert(json!([]))
    {
        // A lone branch would be merged again.
        parts.extend([clashes.into(), json!({})]);
    }
    merged
}

fn is_bound(keyword: &str) -> bool {
    ["min", "max", "exclusiveM"].iter().any(|start| keyword.starts_with(start))
}

fn is_constraint(keyword: &str) -> bool {
    is_among(keyword, "$ref type enum const pattern multipleOf patternProperties")
        || is_among(keyword, NESTING)
}

/// Respells what older drafts write otherwise, since APIs take only draft 2020-12.
fn modernise(schema: &mut Object) {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(flag).is_some_and(Value::is_boolean)
            && schema.shift_remove(flag) == Some(true.into())
            && let Some(limit) = schema.shift_remove(bound)
        {
            schema.insert(flag.into(), limit);
        }
    }
    let rest = schema.shift_remove("additionalItems");
    if schema.get("items").is_some_and(Value::is_array) {
        let positions = schema.shift_remove("items");
        schema.extend(positions.map(|positions| ("prefixItems".into(), positions)));
        schema.extend(rest.map(|rest| ("items".into(), rest)));
    }
    if let Some(Value::Object(dependencies)) = schema.shift_remove("dependencies") {
        for (name, needs) in dependencies {
            let keyword = if needs.is_array() { "dependentRequired" } else { "dependentSchemas" };
            if let Value::Object(all) = schema.entry(keyword).or_insert(json!({})) {
                all.insert(name, needs);
            }
        }
    }
    for keyword in ["required", "type"] {
        if let Some(Value::Array(names)) = schema.get_mut(keyword) {
            let mut seen = HashSet::new();
            names.retain(|name| seen.insert(name.clone()));
        }
    }
}

fn remove_null(schema: &mut Object) {
    let mut remove = |keyword, is_null: fn(&Value) -> bool| {
        if let Some(Value::Array(options)) = schema.get_mut(keyword)
            && !options.iter().all(is_null)
        {
            options.retain(|option| !is_null(option));
        }
    };
    remove("type", |kind| kind == "null");
    remove("enum", Value::is_null);
    remove("anyOf", |branch| branch["type"] == "null");
    if let Some([kind]) = schema.get("type").map(list) {
        schema.insert("type".into(), kind.clone());
    }
}

/// Joins the branches that are fixed strings into one `enum`, and lists their descriptions.
fn fold_unit_variants(schema: &mut Object) {
    fn strings(branch: &Value) -> &[Value] {
        let values = branch.get("const").map_or(list(&branch["enum"]), std::slice::from_ref);
        if values.iter().all(Value::is_string) { values } else { &[] }
    }
    let Some(Value::Array(branches)) = schema.get_mut("anyOf") else { return };
    let (units, others): (Vec<_>, Vec<_>) =
        branches.drain(..).partition(|branch| !strings(branch).is_empty());
    *branches = others;
    if units.is_empty() {
        return;
    }

    let mut folded = Object::from_iter([("type".into(), "string".into())]);
    folded.insert("enum".into(), units.iter().flat_map(strings).cloned().collect());
    let target = if branches.is_empty() {
        schema.shift_remove("anyOf");
        schema.extend(folded);
        Some(schema)
    } else {
        branches.insert(0, folded.into());
        branches[0].as_object_mut()
    };
    let Some(target) = target else { return };
    for unit in &units {
        match (strings(unit), unit["description"].as_str()) {
            ([Value::String(name)], Some(meaning)) => {
                describe(target, format!("{name}: {meaning}"))
            }
            (_, Some(meaning)) => describe(target, meaning.into()),
            (_, None) => {}
        }
    }
}

/// schemars closes a map with integer keys and lists a pattern, which few APIs understand.
fn open_map(schema: &mut Object) {
    let Some(Value::Object(patterns)) = schema.get("patternProperties") else { return };
    let (1, Some((pattern, values))) = (patterns.len(), patterns.iter().next()) else { return };
    if schema.get("additionalProperties").is_some_and(|others| others == false) {
        let (line, values) = (format!("Keys match {pattern}"), values.clone());
        schema.shift_remove("patternProperties");
        schema.insert("additionalProperties".into(), values);
        describe(schema, line);
    }
}

fn describe(schema: &mut Object, line: String) {
    let text = match schema.get("description").and_then(Value::as_str) {
        Some(earlier) => format!("{earlier}\n{line}"),
        None => line,
    };
    schema.insert("description".into(), text.into());
}
