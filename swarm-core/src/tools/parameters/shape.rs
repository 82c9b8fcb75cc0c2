//! A schema, read once into what converting and validating need.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use regex_lite::Regex;
use serde_json::{Map, Number, Value};

use super::flattened::Group;
use super::number::compare;
use super::variants::VariantTest;

/// A schema and what it refers to.
pub(super) struct Shapes {
    pub root: Shape,
    pub definitions: Vec<Shape>,
    pub source: Source,
    /// The first thing in the schema that no shape expresses. The shapes then admit too much.
    pub unsupported: Option<String>,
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
    pub excluded: Option<Value>,
    pub bounds: Vec<Bound>,
    /// What its Rust type can hold, if that is an integer.
    pub capacity: Option<RangeInclusive<i128>>,
    /// Whether text stands for a number, so that the bounds on numbers apply to it.
    pub is_decimal: bool,
    /// Whether text is a date of a Rust type.
    pub is_date: bool,
    pub pattern: Option<Pattern>,
    pub unique: bool,
    pub leading_items: Vec<Shape>,
    pub items: Option<Box<Shape>>,
    pub properties: Vec<(String, Shape)>,
    pub pattern_properties: Vec<(Pattern, Shape)>,
    pub property_names: Option<Box<Shape>>,
    pub required: Vec<String>,
    /// What the properties that it neither names nor matches must be.
    pub others: Option<Box<Shape>>,
    /// The same for a struct with flattened enums, whose variants name more properties.
    pub unevaluated: Option<Box<Shape>>,
    /// Whether it lists its properties, even if there are none.
    pub is_struct: bool,
    pub choice: Choice,
    pub all_of: Vec<Shape>,
    /// For a variant of an untagged `#[data]` enum: whether serde reads a value as this one.
    pub variant_test: Option<VariantTest>,
    /// The flattened `Option`s of a `#[data]` type.
    pub groups: Vec<Group>,
}

/// An `anyOf` or a `oneOf`.
#[derive(Default)]
pub(super) struct Choice {
    pub branches: Vec<Shape>,
    /// Whether it is an error for several branches to fit.
    pub exclusive: bool,
    /// Whether it is an enum of which serde takes the first variant whose types fit.
    pub untagged: bool,
    /// Whether it is a flattened `Option` of an enum, which may be left out.
    pub optional: bool,
}

pub(super) struct Pattern {
    pub written: String,
    pub regex: Regex,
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

impl Shape {
    pub fn property(&self, name: &str) -> Option<&Self> {
        self.properties.iter().find(|(declared, _)| declared == name).map(|(_, shape)| shape)
    }

    /// Each shape that the value of the property `name` must fit, given its own if it has one.
    pub fn shapes_of<'s>(
        &'s self,
        name: &str,
        declared: Option<&'s Self>,
    ) -> impl Iterator<Item = &'s Self> {
        let patterns = self.pattern_properties.iter().filter(|(it, _)| it.regex.is_match(name));
        let mut own = declared.into_iter().chain(patterns.map(|(_, shape)| shape));
        own.next().or(self.others.as_deref()).into_iter().chain(own)
    }

    /// The shape of each item of a list, in order.
    pub fn item_shapes(&self) -> impl Iterator<Item = &Self> {
        self.leading_items.iter().chain(self.items.as_deref().into_iter().cycle())
    }

    /// Whether it says all that it has to say itself.
    pub fn is_plain(&self) -> bool {
        self.reference.is_none() && self.choice.branches.is_empty() && self.all_of.is_empty()
    }

    pub fn admits_kind_of(&self, value: &Value) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|kind| kind.admits(value))
    }

    /// Whether it admits objects, and this one has all that it requires.
    pub fn may_describe(&self, fields: &Map<String, Value>) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&Kind::Object))
            && self.required.iter().all(|name| fields.contains_key(name))
    }

    /// Its required properties with one fixed value, which tell an enum's variants apart.
    pub fn tags(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.properties.iter().filter_map(|(name, shape)| match shape.values.as_slice() {
            [value @ Value::String(_)] if self.required.contains(name) => Some((name, value)),
            _ => None,
        })
    }

    /// Whether a branch of its choice names the property.
    pub fn branches_name(&self, name: &str) -> bool {
        self.choice.branches.iter().any(|it| it.property(name).is_some() || it.branches_name(name))
    }

    /// The branches of its choice that the value's tags do not rule out.
    pub fn branches_for(&self, value: &Value) -> impl Iterator<Item = &Self> {
        let is_tagged_otherwise = move |branch: &Self| {
            let differs = |(name, tag)| value.get(name).is_none_or(|given| !is_tag(given, tag));
            value.is_object() && branch.tags().any(differs)
        };
        self.choice.branches.iter().filter(move |branch| !is_tagged_otherwise(branch))
    }

    /// The variants of an externally tagged enum that an object has a value for.
    pub fn variants_in(&self, value: &Value) -> Vec<&str> {
        let names = self.choice.branches.iter().filter_map(|branch| match &branch.properties[..] {
            [(name, _)] if branch.required.contains(name) && branch.tags().next().is_none() => {
                Some(name.as_str())
            }
            _ => None,
        });
        names.filter(|name| !value[name].is_null()).collect()
    }

    /// Whether the value must fit a branch of its choice.
    pub fn needs_choice(&self, value: &Value) -> bool {
        let is_chosen = |(name, given): (&String, &Value)| {
            !given.is_null() && self.property(name).is_none() && self.branches_name(name)
        };
        !self.choice.branches.is_empty()
            && (!self.choice.optional || value.as_object().into_iter().flatten().any(is_chosen))
    }
}

/// An integer may yet be converted into the text of a tag.
fn is_tag(given: &Value, tag: &Value) -> bool {
    given == tag || given.is_number() && tag.as_str() == Some(&given.to_string())
}

impl Kind {
    pub fn named(name: &Value) -> Option<Self> {
        Some(match name.as_str()? {
            "null" => Self::Null,
            "boolean" => Self::Boolean,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "string" => Self::String,
            "array" => Self::Array,
            "object" => Self::Object,
            _ => return None,
        })
    }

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
        self.relation.holds(compare(measured, &self.limit))
    }
}

impl Relation {
    /// `order` compares a value to the limit.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::AtLeast => order.is_ge(),
            Self::AtMost => order.is_le(),
            Self::MoreThan => order.is_gt(),
            Self::LessThan => order.is_lt(),
        }
    }
}
