//! One parameter of a Rust function.

use std::cmp::Ordering;
use std::panic::catch_unwind;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Number, Value};

use super::ArgumentError;
use super::hidden::{self, ExtraKeys, Reading};
use super::number::compare;
use super::schema::admits_null;
use crate::json_schema::list;
use crate::shorten;

/// Checks that a value reads as some Rust type. The text is the value's path, for the error.
pub type Reader = fn(&str, &Value, &ExtraKeys) -> Result<(), ArgumentError>;

/// One parameter.
#[derive(Clone)]
pub struct Parameter {
    pub(super) name: &'static str,
    pub(super) default: Option<Value>,
    is_option: bool,
    description: &'static str,
    describe: fn(&mut SchemaGenerator) -> Schema,
    /// The type's own schema, where `describe` may give a reference to it.
    define: fn(&mut SchemaGenerator) -> Schema,
    /// If it is flattened, the names of the fields that stand in its place.
    pub(super) fields: Option<Vec<String>>,
    read: Reader,
    range: [Option<Number>; 2],
    length: [Option<Number>; 2],
}

impl Parameter {
    /// A parameter of type `T`. The description may be empty.
    pub fn of<T: JsonSchema + DeserializeOwned>(
        name: &'static str,
        description: &'static str,
    ) -> Self {
        Self {
            name,
            default: None,
            is_option: T::schema_id().starts_with("Option<"),
            description,
            describe: SchemaGenerator::subschema_for::<T>,
            define: T::json_schema,
            fields: None,
            read: read_as::<T>,
            range: [None, None],
            length: [None, None],
        }
    }

    /// The value used when the model gives none.
    pub fn default(self, value: impl Serialize) -> Self {
        Self { default: as_written(value), ..self }
    }

    /// Shows the fields of its struct as parameters, in its place.
    pub fn flatten(self) -> Self {
        Self { fields: Some(Vec::new()), ..self }
    }

    /// An inclusive lower bound on a number.
    pub fn at_least(mut self, min: impl Serialize) -> Self {
        self.range[0] = as_number(min);
        self
    }

    /// An inclusive upper bound on a number.
    pub fn at_most(mut self, max: impl Serialize) -> Self {
        self.range[1] = as_number(max);
        self
    }

    /// Inclusive bounds on the characters of a string, or the items of a list or map.
    pub fn length(self, min: Option<usize>, max: Option<usize>) -> Self {
        Self { length: [min, max].map(|bound| bound.map(Number::from)), ..self }
    }

    /// Its properties, each with whether it is required. A flattened one learns its `fields` here.
    pub(super) fn properties(
        &mut self,
        generator: &mut SchemaGenerator,
    ) -> Result<Vec<(String, Value, bool)>, String> {
        let Some(fields) = &mut self.fields else {
            let schema = self.schema(generator);
            let is_required = self.is_required(&schema);
            return Ok(vec![(self.name.into(), schema, is_required)]);
        };
        let schema = (self.define)(generator).to_value();
        // Any other keyword is a rule about the object as a whole, which would be lost.
        let plain = ["type", "title", "description", "properties", "required"];
        let is_plain =
            schema.as_object().is_some_and(|it| it.keys().all(|key| plain.contains(&&**key)));
        let properties = schema["properties"].as_object();
        let Some(properties) = properties.filter(|_| is_plain && schema["type"] == "object") else {
            return Err(format!(
                "`{}` has `#[param(flatten)]`, so it must be a struct with named fields, without \
                 `deny_unknown_fields` or a flattened map, enum or `Option`",
                self.name
            ));
        };
        fields.extend(properties.keys().cloned());
        let is_required = |name: &str| list(&schema["required"]).iter().any(|it| it == name);
        Ok(properties
            .iter()
            .map(|(name, it)| (name.clone(), it.clone(), is_required(name)))
            .collect())
    }

    /// Its type's schema, with its own description and default.
    fn schema(&self, generator: &mut SchemaGenerator) -> Value {
        let mut schema = (self.describe)(generator);
        if !self.description.is_empty() {
            schema.insert("description".into(), self.description.into());
        }
        if let Some(default) = &self.default {
            schema.insert("default".into(), default.clone());
        }
        schema.to_value()
    }

    /// The schema alone cannot tell, since an `Option<Value>` has the same one as a `Value`.
    fn is_required(&self, schema: &Value) -> bool {
        self.default.is_none() && !self.is_option && !admits_null(schema)
    }

    /// Adds its bounds to its schema, except where the type's own are tighter.
    pub(super) fn add_bounds(&self, schema: &mut Value) {
        tighten(schema, ["minimum", "maximum"], &self.range);
        for (kind, keywords) in [
            ("string", ["minLength", "maxLength"]),
            ("array", ["minItems", "maxItems"]),
            ("object", ["minProperties", "maxProperties"]),
        ] {
            if schema["type"].as_str().is_none_or(|declared| declared == kind) {
                tighten(schema, keywords, &self.length);
            }
        }
    }

    pub(super) fn reads_null(&self) -> bool {
        (self.read)(self.name, &Value::Null, &ExtraKeys::default()).is_ok()
    }

    /// Checks its argument against its Rust type, or supplies its default.
    pub(super) fn settle(
        &self,
        arguments: &mut Map<String, Value>,
        extra: &ExtraKeys,
    ) -> Result<(), ArgumentError> {
        if let Some(fields) = &self.fields {
            // The values are moved and not copied, since `extra` knows keys by their addresses.
            let lend = |name: &String| Some((name.clone(), arguments.get_mut(name)?.take()));
            let mut whole: Value = fields.iter().filter_map(lend).collect();
            (self.read)("", &whole, extra)?;
            arguments.extend(whole.as_object_mut().map(std::mem::take).unwrap_or_default());
            return Ok(());
        }
        if let Some(value) = arguments.get(self.name) {
            return (self.read)(self.name, value, extra);
        }
        if let Some(default) = &self.default {
            arguments.insert(self.name.into(), default.clone());
        }
        Ok(())
    }
}

/// Goes through text, since `to_value` would turn `0.1_f32` into 0.10000000149011612.
fn as_written(value: impl Serialize) -> Option<Value> {
    serde_json::from_str(&serde_json::to_string(&value).ok()?).ok()
}

/// A `Decimal` is written as text.
fn as_number(limit: impl Serialize) -> Option<Number> {
    serde_json::to_string(&limit).ok()?.trim_matches('"').parse().ok()
}

fn tighten(schema: &mut Value, keywords: [&str; 2], bounds: &[Option<Number>; 2]) {
    let Value::Object(schema) = schema else { return };
    let tighter = [Ordering::Greater, Ordering::Less];
    for ((keyword, bound), tighter) in keywords.into_iter().zip(bounds).zip(tighter) {
        let Some(bound) = bound else { continue };
        let current = schema.get(keyword).and_then(Value::as_number);
        if current.is_none_or(|current| compare(bound, current) == tighter) {
            schema.insert(keyword.into(), bound.clone().into());
        }
    }
}

pub(crate) fn read_as<T: DeserializeOwned>(
    name: &str,
    value: &Value,
    extra: &ExtraKeys,
) -> Result<(), ArgumentError> {
    let cannot_be_read = || unreadable(name, ".", &"this value cannot be read");
    let read = || {
        let reading = if extra.is_empty() {
            T::deserialize(value).map_or(Reading::Failed, |_| Reading::Clean)
        } else {
            hidden::read::<T>(value, extra)
        };
        match reading {
            Reading::Clean => Ok(()),
            Reading::Sets(field) => {
                let cause = format!("a key that the schema does not name may not set `{field}`");
                Err(unreadable(name, ".", &cause))
            }
            // The path costs allocations, so it is tracked only for a value that is known to be wrong.
            Reading::Failed => Err(match serde_path_to_error::deserialize::<_, T>(value) {
                Err(error) => unreadable(name, &error.path().to_string(), error.inner()),
                Ok(_) => cannot_be_read(),
            }),
        }
    };
    // A user's own `Deserialize` may panic on what a model sends.
    catch_unwind(read).unwrap_or_else(|_| Err(cannot_be_read()))
}

fn unreadable(name: &str, below: &str, cause: &dyn std::fmt::Display) -> ArgumentError {
    let path = match below {
        "." => name.to_owned(),
        _ if name.is_empty() || below.starts_with('[') => format!("{name}{below}"),
        _ => format!("{name}.{below}"),
    };
    let cause = shorten(&cause.to_string(), 400);
    ArgumentError(match path.as_str() {
        "" => cause,
        path => format!("`{}`: {cause}", shorten(path, 200)),
    })
}
