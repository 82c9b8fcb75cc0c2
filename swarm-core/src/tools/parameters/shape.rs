//! A neutral schema, read once into what decoding needs.

use std::cmp::Ordering;

use regex_lite::Regex;
use serde_json::{Map, Number, Value};

use super::schema::list;

/// A schema and its `$defs`.
pub(super) struct Shapes {
    pub root: Shape,
    pub definitions: Vec<Shape>,
    pub source: Source,
}

/// Where a schema came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// Rust types, which will read the value, and may read more of it than the schema tells.
    Types,
    /// Anywhere else. The tool gets the JSON itself.
    Json,
}

/// What a value must be. Each part that is empty admits anything.
#[derive(Default)]
pub(super) struct Shape {
    /// The schema `false`.
    pub forbidden: bool,
    /// An index into the definitions.
    pub reference: Option<usize>,
    pub kinds: Vec<Kind>,
    pub values: Vec<Value>,
    pub bounds: Vec<Bound>,
    pub pattern: Option<Regex>,
    pub unique: bool,
    pub leading_items: Vec<Shape>,
    pub items: Option<Box<Shape>>,
    pub properties: Vec<(String, Shape)>,
    pub required: Vec<String>,
    /// What the properties that it does not name must be.
    pub others: Option<Box<Shape>>,
    /// Whether it provides for such properties, in `others` or in a way that is not checked.
    pub open: bool,
    pub any_of: Vec<Shape>,
    /// Whether `any_of` is a flattened `Option` of an enum, which may be left out.
    pub optional_choice: bool,
    pub all_of: Vec<Shape>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

/// A limit on a number, or on the size of a value of another kind.
pub(super) struct Bound {
    pub kind: Kind,
    pub relation: Relation,
    pub limit: Number,
}

#[derive(Clone, Copy)]
pub(super) enum Relation {
    AtLeast,
    AtMost,
    MoreThan,
    LessThan,
}

const OPENING_KEYWORDS: [&str; 3] =
    ["additionalProperties", "unevaluatedProperties", "patternProperties"];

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

impl Shapes {
    pub fn new(schema: &Value, source: Source) -> Self {
        let none = Map::new();
        let named = schema["$defs"].as_object().unwrap_or(&none);
        let shape = |schema| Shape::new(schema, named, source);
        Self { root: shape(schema), definitions: named.values().map(shape).collect(), source }
    }

    /// The fields of the struct that a shape describes, over its flattened parts and the variants
    /// that the value may be. `None` if it may be anything else, such as a map.
    pub fn fields<'s>(&'s self, shape: &'s Shape, value: &Value) -> Option<Vec<&'s str>> {
        let (mut parts, mut names, mut next) = (vec![shape], Vec::new(), 0);
        while let Some(&part) = parts.get(next) {
            next += 1;
            if part.open || part.is_any_object() {
                return None;
            }
            names.extend(part.properties.iter().map(|(name, _)| name.as_str()));
            let target = part.reference.map(|index| &self.definitions[index]);
            for inner in part.branches_for(value).chain(&part.all_of).chain(target) {
                if !parts.iter().any(|seen| std::ptr::eq(*seen, inner)) {
                    parts.push(inner);
                }
            }
        }
        Some(names)
    }
}

impl Shape {
    fn new(schema: &Value, definitions: &Map<String, Value>, source: Source) -> Self {
        let shape = |schema: &Value| Self::new(schema, definitions, source);
        let shapes = |keyword: &str| list(&schema[keyword]).iter().map(shape).collect();
        let boxed = |keyword: &str| schema.get(keyword).map(shape).map(Box::new);
        let bound = |(keyword, kind, relation): (&str, _, _)| {
            Some(Bound { kind, relation, limit: schema[keyword].as_number()?.clone() })
        };
        let reference = schema["$ref"].as_str().and_then(|to| to.strip_prefix("#/$defs/"));
        let properties = schema["properties"].as_object().into_iter().flatten();
        let required = list(&schema["required"]).iter().filter_map(Value::as_str);
        let provides = |keyword: &&str| schema.get(keyword).is_some_and(|others| others != false);
        let mut this = Self {
            forbidden: schema == false,
            reference: reference.and_then(|to| definitions.keys().position(|name| name == to)),
            kinds: list(&schema["type"]).iter().chain([&schema["type"]]).flat_map(kind).collect(),
            values: list(&schema["enum"]).to_vec(),
            bounds: BOUNDS.into_iter().filter_map(bound).collect(),
            pattern: schema["pattern"].as_str().and_then(|pattern| Regex::new(pattern).ok()),
            unique: schema["uniqueItems"] == true,
            leading_items: shapes("prefixItems"),
            items: boxed("items"),
            properties: properties.map(|(name, schema)| (name.clone(), shape(schema))).collect(),
            required: required.map(String::from).collect(),
            // With patterns left, there is no telling which properties are the others.
            others: boxed("additionalProperties")
                .filter(|_| schema.get("patternProperties").is_none()),
            open: OPENING_KEYWORDS.iter().any(provides),
            any_of: shapes("anyOf"),
            optional_choice: false,
            all_of: shapes("allOf"),
        };
        if source == Source::Types && this.kinds == [Kind::Object] {
            this.find_optional_choice();
            this.all_of.iter_mut().for_each(Self::find_optional_choice);
        }
        this
    }

    /// schemars writes `None` as a last branch that admits anything, even a variant that is wrong.
    fn find_optional_choice(&mut self) {
        let is_none = |last: &mut Self| last.kinds.is_empty() && last.is_any_object();
        self.optional_choice = self.any_of.pop_if(is_none).is_some();
    }

    fn is_any_object(&self) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&Kind::Object))
            && self.properties.is_empty()
            && self.reference.is_none()
            && self.any_of.is_empty()
            && self.all_of.is_empty()
    }

    /// The branches of `any_of` that the value's tags do not rule out.
    pub fn branches_for(&self, value: &Value) -> impl Iterator<Item = &Self> {
        let is_tagged_otherwise = move |branch: &Self| {
            value.is_object() && branch.tags().any(|(name, tag)| value.get(name) != Some(tag))
        };
        self.any_of.iter().filter(move |branch| !is_tagged_otherwise(branch))
    }

    /// Whether the value has something that a branch of `any_of` requires.
    pub fn is_chosen_in(&self, value: &Value) -> bool {
        self.any_of.iter().any(|branch| {
            branch.required.iter().any(|name| !value[name].is_null()) || branch.is_chosen_in(value)
        })
    }

    /// Its required properties with one fixed value, which tell an enum's variants apart.
    pub fn tags(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.properties.iter().filter_map(|(name, shape)| match shape.values.as_slice() {
            [value @ Value::String(_)] if self.required.contains(name) => Some((name, value)),
            _ => None,
        })
    }
}

fn kind(name: &Value) -> Option<Kind> {
    Some(match name.as_str()? {
        "null" => Kind::Null,
        "boolean" => Kind::Boolean,
        "integer" => Kind::Integer,
        "number" => Kind::Number,
        "string" => Kind::String,
        "array" => Kind::Array,
        "object" => Kind::Object,
        _ => return None,
    })
}

impl Kind {
    pub fn admits(self, value: &Value) -> bool {
        match self {
            Self::Null => value.is_null(),
            Self::Boolean => value.is_boolean(),
            Self::Integer => value.is_i64() || value.is_u64(),
            Self::Number => value.is_number(),
            Self::String => value.is_string(),
            Self::Array => value.is_array(),
            Self::Object => value.is_object(),
        }
    }
}

impl Bound {
    /// What this bound limits in a value: the number itself, or its size.
    pub fn measure(&self, value: &Value) -> Option<Number> {
        match (self.kind, value) {
            (Kind::Number, Value::Number(number)) => Some(number.clone()),
            (Kind::String, Value::String(text)) => Some(text.chars().count().into()),
            (Kind::Array, Value::Array(items)) => Some(items.len().into()),
            (Kind::Object, Value::Object(fields)) => Some(fields.len().into()),
            _ => None,
        }
    }

    pub fn admits(&self, measured: &Number) -> bool {
        let order = compare(measured, &self.limit);
        match self.relation {
            Relation::AtLeast => order.is_ge(),
            Relation::AtMost => order.is_le(),
            Relation::MoreThan => order.is_gt(),
            Relation::LessThan => order.is_lt(),
        }
    }
}

/// Compares integers exactly, since floats cannot tell large ones apart.
pub(super) fn compare(left: &Number, right: &Number) -> Ordering {
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => left.cmp(&right),
        _ => left.as_f64().partial_cmp(&right.as_f64()).unwrap_or(Ordering::Equal),
    }
}
