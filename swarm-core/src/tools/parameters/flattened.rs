//! Flattened `Option`s. serde reads one as `None` after any error in it, and schemars does not show
//! which of its fields are required. So once one of its fields is given, it is checked by itself.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value};

use super::hidden::ExtraKeys;
use super::marks;
use super::mismatch::Problem;
use super::parameter::Reader;
use super::schema::generator;
use super::shape::Shape;
use super::validate::Checked;
use crate::json_schema::list;

/// Followed by the field's place among the marks, since one object may have several.
pub(super) const FLATTENED_KEYWORD: &str = "x-swarm-flattened-";

/// The type of a field with `#[serde(flatten)]`.
#[derive(Clone, Copy)]
pub struct Flattened {
    describe: fn(&mut SchemaGenerator) -> Schema,
    /// `None` for a generic type, since generated code cannot know that it implements `Deserialize`.
    read: Option<Reader>,
}

impl Flattened {
    /// `None` unless `T` is an `Option`, under any alias.
    pub fn of<T: JsonSchema>(read: Option<Reader>) -> Option<Self> {
        T::schema_id().starts_with("Option<").then_some(Self { describe: T::json_schema, read })
    }
}

/// The transform that `#[data]` puts on the struct or variant that has such a field. The fields of
/// a variant that `is_wrapped` are in an object of their own, which is its last property.
pub fn mark_flattened(field: Option<Flattened>, is_wrapped: bool) -> impl FnMut(&mut Schema) {
    move |schema| {
        let mut object = schema.as_object_mut();
        if is_wrapped {
            let properties = object.and_then(|it| it.get_mut("properties")?.as_object_mut());
            object = properties.and_then(|it| it.values_mut().next_back()?.as_object_mut());
        }
        let Some((field, object)) = field.zip(object) else { return };
        marks::add(|marks| {
            object.insert(format!("{FLATTENED_KEYWORD}{}", marks.flattened.len()), true.into());
            marks.flattened.push(field);
        });
    }
}

/// The fields that one flattened `Option` adds to an object.
pub(super) struct Group {
    names: Vec<String>,
    required: Vec<String>,
    /// Whether it has a map, which takes the keys that the object does not name.
    is_open: bool,
    read: Option<Reader>,
}

impl Group {
    pub fn new(Flattened { describe, read }: Flattened) -> Self {
        let schema = describe(&mut generator()).to_value();
        let some = match list(&schema["anyOf"]) {
            [some, none] if none["type"] == "null" => some,
            _ => &schema,
        };
        let required = list(&some["required"]).iter().filter_map(Value::as_str);
        let required = required.map(String::from).collect();
        let mut group = Self { names: Vec::new(), required, is_open: false, read };
        group.add_names(some);
        group
    }

    fn add_names(&mut self, schema: &Value) {
        let properties = schema["properties"].as_object();
        self.names.extend(properties.into_iter().flat_map(Map::keys).cloned());
        self.is_open |= ["additionalProperties", "patternProperties", "unevaluatedProperties"]
            .iter()
            .any(|keyword| schema.get(keyword).is_some_and(|others| others != false));
        for keyword in ["allOf", "anyOf", "oneOf"] {
            list(&schema[keyword]).iter().for_each(|part| self.add_names(part));
        }
    }

    /// Refuses an object with this `shape` if it has some of these fields and they would be lost.
    pub fn check<'s>(&'s self, shape: &Shape, fields: &Map<String, Value>) -> Checked<'s> {
        let own = fields.iter().filter(|(name, _)| {
            self.names.contains(name)
                || self.is_open && shape.property(name).is_none() && !shape.branches_name(name)
        });
        let filled = own.clone().filter(|(_, value)| !value.is_null());
        let Some((given, _)) = filled.clone().find(|(name, _)| !shape.required.contains(name))
        else {
            return Ok(());
        };
        let missing = self.required.iter().filter(|name| !fields.contains_key(*name));
        let missing: Vec<_> = missing.map(String::as_str).collect();
        if !missing.is_empty() {
            return Err(Problem::Incomplete(given.clone(), missing).into());
        }
        let Some(read) = self.read else { return Ok(()) };
        let copy = |(name, value): (&String, &Value)| (name.clone(), value.clone());
        let read = |fields: Value| read("", &fields, &ExtraKeys::default());
        // A `null` may be a value of this variant, or stand for another that was not chosen.
        let outcome = read(own.map(copy).collect()).or_else(|_| read(filled.map(copy).collect()));
        outcome.map_err(|cause| Problem::Unreadable(cause).into())
    }
}
