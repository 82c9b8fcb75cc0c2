//! The parameters of a tool, a payload or a typed answer: their schema, and decoding against it.

mod fit;
mod floats;
mod mismatch;
mod parameter;
mod schema;
mod shape;
mod text;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use self::fit::{Origin, fit};
pub use self::parameter::Parameter;
use self::parameter::{Reader, read_as};
pub(crate) use self::schema::is_standard_format;
use self::shape::{Shapes, Source};
pub(crate) use self::text::parse_arguments;
use super::Arguments;
use crate::graph::NOTE_PARAMETER;

/// The property that holds a typed answer which is not a struct.
const ANSWER_PARAMETER: &str = "answer";

const NOTE_DESCRIPTION: &str = "For the receiver: why, what is settled and what is still open.";

/// Why arguments do not fit, worded for the model that sent them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentError(pub String);

impl std::fmt::Display for ArgumentError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// A list of parameters. Cheap to clone.
#[derive(Clone)]
pub struct Parameters {
    schema: Arc<Value>,
    decoder: Arc<Decoder>,
    takes_note: bool,
}

struct Decoder {
    shapes: Shapes,
    /// The parameters that have a Rust type each.
    typed: Vec<Parameter>,
    /// Reads the arguments as one struct.
    whole: Option<Reader>,
    /// Whether arguments that the schema does not name are kept.
    open: bool,
}

impl Parameters {
    /// Builds the schema, once.
    pub fn new(parameters: Vec<Parameter>) -> Self {
        let mut generator = schema::generator();
        let mut properties = Map::new();
        let mut required = Vec::new();
        for parameter in &parameters {
            let property = parameter.schema(&mut generator);
            if parameter.is_required(&property) {
                required.push(parameter.name);
            }
            properties.insert(parameter.name.into(), property);
        }
        let mut schema = schema::neutral(&floats::with_range(json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "$defs": generator.take_definitions(false),
        })));
        for parameter in &parameters {
            parameter.add_bounds(&mut schema["properties"][parameter.name]);
        }
        Self::assemble(schema, Source::Types, parameters, None, false)
    }

    /// The parameters of a final-answer tool: a struct's own fields, or else one named `answer`.
    pub fn answer<T: JsonSchema + DeserializeOwned>() -> Self {
        let root = schema::generator().into_root_schema_for::<T>().to_value();
        if !schema::is_struct(&root) {
            return Self::new(vec![Parameter::of::<T>(ANSWER_PARAMETER, "")]);
        }
        // A flattened map takes the arguments that no field does.
        let open = root.get("additionalProperties").is_some_and(|others| others != false);
        let schema = schema::neutral(&floats::with_range(root));
        Self::assemble(schema, Source::Types, Vec::new(), Some(read_as::<T>), open)
    }

    /// The parameters of a tool that is defined at run time, from its JSON Schema.
    ///
    /// Arguments get the same conversions and checks as any others. Defaults are left to the tool,
    /// and arguments that the schema does not name pass through unless it forbids them.
    pub fn from_schema(schema: Value) -> Self {
        let schema = schema::neutral(&schema);
        let open = schema["additionalProperties"] != false;
        Self::assemble(schema, Source::Json, Vec::new(), None, open)
    }

    fn assemble(
        schema: Value,
        source: Source,
        typed: Vec<Parameter>,
        whole: Option<Reader>,
        open: bool,
    ) -> Self {
        let decoder = Decoder { shapes: Shapes::new(&schema, source), typed, whole, open };
        Self {
            schema: Arc::new(floats::without_range(schema)),
            decoder: Arc::new(decoder),
            takes_note: false,
        }
    }

    /// The same parameters, and the optional note that a handoff or a nested chat takes. It
    /// decodes to a string that is not blank, or to nothing.
    pub(crate) fn with_note(&self) -> Self {
        if self.names().any(|name| name == NOTE_PARAMETER) {
            return self.clone();
        }
        let mut schema = Value::clone(&self.schema);
        schema["properties"][NOTE_PARAMETER] =
            json!({ "type": "string", "description": NOTE_DESCRIPTION });
        Self { schema: Arc::new(schema), decoder: self.decoder.clone(), takes_note: true }
    }

    /// The schema that models are shown.
    pub(crate) fn schema(&self) -> &Arc<Value> {
        &self.schema
    }

    /// The names, in declared order. The note is not among them.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.decoder.shapes.root.properties.iter().map(|(name, _)| name.as_str())
    }

    /// Makes lossless conversions, fills defaults in, enforces bounds and checks that each value
    /// reads as its Rust type.
    pub(crate) fn decode(&self, mut given: Map<String, Value>) -> Result<Arguments, ArgumentError> {
        let note = self.takes_note.then(|| given.shift_remove(NOTE_PARAMETER)).flatten();
        let is_declared = |key: &String| self.names().any(|name| name == key);
        if !self.decoder.open && !given.keys().all(is_declared) {
            self.check_strays(&given)?;
            given.retain(|key, _| is_declared(key));
        }
        let mut arguments = self.decoder.decode(given, Origin::Model)?;
        if let Some(note) = note.and_then(note_text) {
            arguments.insert(NOTE_PARAMETER.into(), note.into());
        }
        Ok(Arguments(arguments))
    }

    /// A stray argument is ignored, unless it looks meant for a parameter that is missing: by its
    /// spelling, as a wrapper around it, or as all that was given.
    fn check_strays(&self, given: &Map<String, Value>) -> Result<(), ArgumentError> {
        let none_known = self.names().all(|name| !given.contains_key(name));
        let missing = || self.names().filter(|name| !given.contains_key(*name));
        let meant = |(key, value): &(&String, &Value)| {
            let resembles = |name: &str| {
                strsim::jaro(&text::shorten(key, 64).to_lowercase(), &name.to_lowercase()) > 0.85
            };
            self.names().all(|name| name != *key)
                && missing().any(|name| none_known || resembles(name) || value.get(name).is_some())
        };
        let Some((key, _)) = given.iter().find(meant) else { return Ok(()) };
        let names: Vec<String> = self.names().map(|name| format!("`{name}`")).collect();
        Err(ArgumentError(format!(
            "there is no `{}`; give {}",
            text::shorten(key, 64),
            names.join(", ")
        )))
    }

    /// Decodes a call of the final-answer tool into the answer itself.
    pub(crate) fn decode_answer(&self, given: Map<String, Value>) -> Result<Value, ArgumentError> {
        let Arguments(mut arguments) = self.decode(given)?;
        Ok(match self.decoder.whole {
            Some(_) => Value::Object(arguments),
            None => arguments.shift_remove(ANSWER_PARAMETER).unwrap_or_default(),
        })
    }

    /// Fills the parameters in order from the outputs of earlier steps, ignoring any surplus.
    /// A value that fits as it is stays as it is, a `None` included.
    pub(crate) fn decode_positional(&self, values: Vec<Value>) -> Result<Arguments, ArgumentError> {
        let mut given: Map<_, _> = self.names().map(String::from).zip(values).collect();
        // Where the type has no `null`, it stands for an optional parameter that was left out.
        given.retain(|name, value| {
            let Decoder { typed, shapes, .. } = &*self.decoder;
            !value.is_null()
                || shapes.root.required.contains(name)
                || typed.iter().any(|it| it.name == name && it.reads_null())
        });
        self.decoder.decode(given, Origin::Code).map(Arguments)
    }
}

impl Decoder {
    fn decode(
        &self,
        given: Map<String, Value>,
        origin: Origin,
    ) -> Result<Map<String, Value>, ArgumentError> {
        let given = Value::Object(given);
        let fitted = fit(&self.shapes, &given, origin)?.unwrap_or(given);
        if let Some(read) = self.whole {
            read("", &fitted)?;
        }
        let Value::Object(mut arguments) = fitted else {
            unreachable!("no conversion applies to an object as a whole")
        };
        for parameter in &self.typed {
            parameter.settle(&mut arguments)?;
        }
        Ok(arguments)
    }
}

/// A note is advice, so whatever the model sent will do.
fn note_text(note: Value) -> Option<String> {
    match note {
        Value::Null => None,
        Value::String(text) => (!text.trim().is_empty()).then_some(text),
        other => Some(other.to_string()),
    }
}
