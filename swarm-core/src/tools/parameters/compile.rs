//! Reads a JSON Schema, as it was written, into shapes.

use std::collections::{HashMap, HashSet};

use regex_lite::Regex;
use serde_json::{Number, Value};

use super::flattened::{FLATTENED_KEYWORD, Group};
use super::marks::Marks;
use super::number::is_decimal;
use super::shape::{Bound, Choice, Kind, Pattern, Relation, Shape, Shapes, Source};
use super::variants::VARIANT_KEYWORD;
use crate::json_schema::{is_among, list, resolve};
use crate::shorten;

const BOUNDS: [(&str, Kind, Relation); 10] = [
    ("minimum", Kind::Number, Relation::AtLeast),
    ("maximum", Kind::Number, Relation::AtMost),
    ("exclusiveMinimum", Kind::Number, Relation::MoreThan),
    ("exclusiveMaximum", Kind::Number, Relation::LessThan),
    ("minLength", Kind::String, Relation::AtLeast),
    ("maxLength", Kind::String, Relation::AtMost),
    ("minItems", Kind::Array, Relation::AtLeast),
    ("maxItems", Kind::Array, Relation::AtMost),
    ("minProperties", Kind::Object, Relation::AtLeast),
    ("maxProperties", Kind::Object, Relation::AtMost),
];

/// Keywords that constrain a value in a way that no shape expresses.
const UNSUPPORTED: &str = "$dynamicRef $recursiveRef contains dependencies dependentRequired \
    dependentSchemas disallow divisibleBy extends if multipleOf unevaluatedItems \
    unevaluatedProperties";

/// What `\s` means in JSON Schema beyond ASCII, where `regex_lite` stops.
const SPACES: &str =
    r"\s\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";

pub(super) fn compile(schema: &Value, source: Source, marks: &Marks) -> Shapes {
    let mut compiler = Compiler {
        schema,
        source,
        marks,
        targets: Vec::new(),
        indices: HashMap::new(),
        follows_references: true,
        unsupported: None,
    };
    let mut shapes = compiler.shapes();
    // What was read before the first unsupported keyword was found may be too strict.
    if shapes.unsupported.is_some() {
        shapes = compiler.shapes();
    }
    shapes
}

struct Compiler<'s> {
    schema: &'s Value,
    source: Source,
    marks: &'s Marks,
    /// What references lead to, and the place of each among them.
    targets: Vec<&'s Value>,
    indices: HashMap<*const Value, usize>,
    /// False once an inner `$id` has been seen, which changes what a reference means.
    follows_references: bool,
    unsupported: Option<String>,
}

impl<'s> Compiler<'s> {
    fn shapes(&mut self) -> Shapes {
        let (root, mut definitions) = (self.shape(self.schema), Vec::new());
        while let Some(target) = self.targets.get(definitions.len()) {
            definitions.push(self.shape(target));
        }
        Shapes { root, definitions, source: self.source, unsupported: self.unsupported.clone() }
    }

    fn shape(&mut self, schema: &'s Value) -> Shape {
        let mut shape = Shape { forbidden: schema == false, ..Shape::default() };
        if !schema.is_object() && !schema.is_boolean() {
            self.unsupported.get_or_insert_with(|| quote("the schema", schema));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            if self.add(&mut shape, keyword, value, schema).is_none() {
                self.unsupported.get_or_insert_with(|| quote(&format!("`{keyword}`:"), value));
            }
        }
        // Without all of the patterns, there is no telling which properties are the others.
        let patterns = schema["patternProperties"].as_object().map_or(0, |all| all.len());
        shape.others.take_if(|_| shape.pattern_properties.len() < patterns);
        if self.source == Source::Types {
            add_what_rust_implies(&mut shape, schema);
        }
        shape
    }

    /// `None` if the keyword constrains values in a way that the shape now lacks.
    fn add(
        &mut self,
        shape: &mut Shape,
        keyword: &str,
        value: &'s Value,
        schema: &'s Value,
    ) -> Option<()> {
        match keyword {
            "$ref" => shape.reference = Some(self.reference(value.as_str()?)?),
            "type" if value.is_string() => shape.kinds = vec![Kind::named(value)?],
            "type" => {
                shape.kinds = filled(value)?.iter().map(Kind::named).collect::<Option<_>>()?
            }
            "enum" => restrict(shape, value.as_array()?),
            "const" => restrict(shape, std::slice::from_ref(value)),
            "not" => {
                let alone = value.as_object().filter(|not| not.len() == 1)?;
                shape.excluded = Some(alone.get("const")?.clone());
            }
            "pattern" => shape.pattern = Some(pattern(value.as_str()?)?),
            "uniqueItems" => shape.unique = value.as_bool()?,
            "prefixItems" => shape.leading_items = self.each(value)?,
            "items" if value.is_array() => {
                shape.leading_items = self.each(value)?;
                shape.items = schema.get("additionalItems").map(|rest| self.shape(rest).into());
            }
            "items" => shape.items = Some(self.shape(value).into()),
            "properties" => {
                let named = value.as_object()?.iter();
                shape.properties = named.map(|(name, it)| (name.clone(), self.shape(it))).collect();
                shape.is_struct = true;
            }
            "patternProperties" => {
                for (written, schema) in value.as_object()? {
                    shape.pattern_properties.push((pattern(written)?, self.shape(schema)));
                }
            }
            "propertyNames" => shape.property_names = Some(self.shape(value).into()),
            "required" => {
                let names = value.as_array()?.iter().map(|name| name.as_str().map(String::from));
                let mut seen = HashSet::new();
                shape.required = names.collect::<Option<_>>()?;
                shape.required.retain(|name| seen.insert(name.clone()));
            }
            "additionalProperties" => shape.others = Some(self.shape(value).into()),
            "unevaluatedProperties" if self.source == Source::Types => {
                shape.unevaluated = Some(self.shape(value).into());
            }
            "allOf" => shape.all_of.extend(self.each(value)?),
            "anyOf" | "oneOf" => {
                let choice = self.choice(keyword, value, schema)?;
                if shape.choice.branches.is_empty() {
                    shape.choice = choice;
                } else {
                    shape.all_of.push(Shape { choice, ..Shape::default() });
                }
            }
            VARIANT_KEYWORD => {
                let test = |index| self.marks.variant_tests.get(index as usize).copied();
                shape.variant_test = value.as_u64().and_then(test);
            }
            _ if keyword.starts_with(FLATTENED_KEYWORD) => {
                let index = keyword[FLATTENED_KEYWORD.len()..].parse::<usize>().ok();
                let field = index.and_then(|index| self.marks.flattened.get(index));
                shape.groups.extend(field.copied().map(Group::new));
            }
            "$id" | "id" if value.is_string() && !std::ptr::eq(schema, self.schema) => {
                self.follows_references = false;
                return None;
            }
            _ if is_among(keyword, UNSUPPORTED) => return None,
            _ => return add_bound(shape, keyword, value, schema),
        }
        Some(())
    }

    fn each(&mut self, schemas: &'s Value) -> Option<Vec<Shape>> {
        Some(filled(schemas)?.iter().map(|schema| self.shape(schema)).collect())
    }

    fn reference(&mut self, reference: &str) -> Option<usize> {
        let target = resolve(self.schema, reference).filter(|_| self.follows_references)?;
        Some(*self.indices.entry(target).or_insert_with(|| {
            self.targets.push(target);
            self.targets.len() - 1
        }))
    }

    fn choice(&mut self, keyword: &str, branches: &'s Value, schema: &Value) -> Option<Choice> {
        let mut choice = Choice { branches: self.each(branches)?, ..Choice::default() };
        if self.source == Source::Json {
            // Branches that admit too much would overlap where the real ones do not.
            choice.exclusive = keyword == "oneOf" && self.unsupported.is_none();
            return Some(choice);
        }
        // schemars writes a flattened `None` as a last branch that admits anything, even a variant
        // that is wrong. Where several enums are flattened, each is a schema of nothing but its choice.
        let is_anything = |it: &Value| it.as_object().is_some_and(|it| it.is_empty());
        let is_flattened =
            schema["type"] == "object" || schema.as_object()?.len() == 1 && is_variants(branches);
        choice.optional = is_flattened && list(branches).last().is_some_and(is_anything);
        choice.branches.pop_if(|_| choice.optional);
        let variants = choice.branches.iter().filter(|it| it.kinds != [Kind::Null]);
        choice.untagged = keyword == "anyOf" && variants.count() > 1
            || choice.branches.iter().any(|it| it.variant_test.is_some());
        if !choice.untagged {
            join_unit_variants(&mut choice.branches);
        }
        Some(choice)
    }
}

/// Whether the first branch is what `#[serde(flatten)]` makes of an enum's variants.
fn is_variants(branches: &Value) -> bool {
    let first = &branches[0];
    first.get("oneOf").is_some()
        || first.get(VARIANT_KEYWORD).is_some() && first["type"] == "object"
}

fn quote(label: &str, value: &Value) -> String {
    format!("{label} {}", shorten(&value.to_string(), 80))
}

fn filled(list: &Value) -> Option<&Vec<Value>> {
    list.as_array().filter(|list| !list.is_empty())
}

fn restrict(shape: &mut Shape, values: &[Value]) {
    shape.forbidden |= values.is_empty();
    if shape.values.is_empty() {
        shape.values = values.to_vec();
    } else {
        shape.all_of.push(Shape { values: values.to_vec(), ..Shape::default() });
    }
}

fn add_bound(shape: &mut Shape, keyword: &str, value: &Value, schema: &Value) -> Option<()> {
    let Some(&(_, kind, relation)) = BOUNDS.iter().find(|(known, ..)| *known == keyword) else {
        return Some(());
    };
    // In draft 4, the exclusive keywords are flags on the inclusive ones.
    let limit = match (relation, value) {
        (Relation::MoreThan | Relation::LessThan, Value::Bool(false)) => return Some(()),
        (Relation::MoreThan, Value::Bool(true)) => &schema["minimum"],
        (Relation::LessThan, Value::Bool(true)) => &schema["maximum"],
        _ => value,
    };
    let is_count = |limit: f64| limit >= 0.0 && limit.fract() == 0.0;
    let limit =
        limit.as_number().filter(|it| kind == Kind::Number || it.as_f64().is_some_and(is_count));
    shape.bounds.push(Bound { kind, relation, limit: limit?.clone() });
    Some(())
}

fn add_what_rust_implies(shape: &mut Shape, schema: &Value) {
    shape.is_decimal = is_decimal(schema);
    let format = schema["format"].as_str().unwrap_or_default();
    shape.is_date = matches!(format, "date" | "date-time" | "partial-date-time");
    // serde reads a larger number as infinity, and JSON cannot save that.
    if format == "float" {
        for (relation, limit) in [(Relation::AtLeast, f32::MIN), (Relation::AtMost, f32::MAX)] {
            let limit = Number::from_f64(limit.into());
            shape.bounds.extend(limit.map(|limit| Bound { kind: Kind::Number, relation, limit }));
        }
    }
    if let Some((sign @ ("" | "u"), bits)) = format.split_once("int") {
        let bits = bits.parse().unwrap_or(usize::BITS).clamp(8, 126);
        let end = 1_i128 << (bits - u32::from(sign.is_empty()));
        shape.capacity = Some(if sign.is_empty() { -end } else { 0 }..=end - 1);
    }
}

/// Makes one list of the fixed strings among the branches, which is quicker to check and to explain.
fn join_unit_variants(branches: &mut Vec<Shape>) {
    let is_unit = |it: &mut Shape| it.kinds == [Kind::String] && !it.values.is_empty();
    let values: Vec<_> = branches.extract_if(.., is_unit).flat_map(|it| it.values).collect();
    if !values.is_empty() {
        branches.insert(0, Shape { kinds: vec![Kind::String], values, ..Shape::default() });
    }
}

/// `None` for what `regex_lite` lacks, such as look-around and `\p`.
fn pattern(written: &str) -> Option<Pattern> {
    let (mut translated, mut in_class, mut characters) = (String::new(), false, written.chars());
    while let Some(character) = characters.next() {
        match (character, in_class) {
            ('\\', _) => match (characters.next()?, in_class) {
                ('s', true) => translated.push_str(SPACES),
                ('s', false) => translated.extend(["[", SPACES, "]"]),
                ('S', false) => translated.extend(["[^", SPACES, "]"]),
                (escaped, _) => translated.extend(['\\', escaped]),
            },
            ('.', false) => translated.push_str(r"[^\n\r\x{2028}\x{2029}]"),
            _ => {
                in_class = character == '[' || in_class && character != ']';
                translated.push(character);
            }
        }
    }
    // A flag such as `(?s)` may change what `.` means, and is Rust's syntax anyway.
    let has_flags = written.split("(?").skip(1).any(|rest| rest.starts_with(char::is_lowercase));
    let regex = Regex::new(if has_flags { written } else { &translated }).ok()?;
    Some(Pattern { written: written.into(), regex })
}
