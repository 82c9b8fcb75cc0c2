//! The parameters of a tool, a payload or a typed answer: their schema, and decoding against it.

mod compile;
mod convert;
mod decoder;
mod flattened;
#[cfg_attr(not(feature = "jsonschema"), path = "full_disabled.rs")]
mod full;
mod hidden;
mod marks;
mod mismatch;
mod nullable;
mod number;
mod parameter;
mod schema;
mod shape;
mod strays;
mod text;
mod validate;
mod variants;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use self::decoder::Decoder;
pub use self::flattened::{Flattened, mark_flattened};
use self::marks::Marks;
pub(crate) use self::parameter::read_as;
pub use self::parameter::{Parameter, Reader};
use self::shape::Source;
pub(crate) use self::text::parse_arguments;
use self::validate::Origin;
pub use self::variants::mark_variant;
use super::Arguments;
use super::json::into_text;
use crate::graph::NOTE_PARAMETER;
use crate::json_schema::list;

/// Limits on a schema from elsewhere. A larger one would crowd out the conversation in every request.
const MAX_SCHEMA_BYTES: usize = 512 << 10;
const MAX_SCHEMA_DEPTH: usize = 64;

/// The property that holds a typed answer which is not a struct.
pub(crate) const ANSWER_PARAMETER: &str = "answer";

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
    /// For an answer of a closed type: reads it as that type, and writes it again.
    pub(crate) rewrite: Option<Rewrite>,
}

type Rewrite = fn(&Value) -> Option<Value>;

impl Parameters {
    /// Builds the schema, once.
    pub fn new(mut parameters: Vec<Parameter>) -> Self {
        let mut fault = None;
        let (mut written, marks) = marks::collect(|| {
            let mut generator = schema::generator();
            let mut properties = Map::new();
            let mut required = Vec::new();
            for parameter in &mut parameters {
                let own = parameter.properties(&mut generator).map_err(|cause| fault = Some(cause));
                for (name, property, is_required) in own.unwrap_or_default() {
                    if properties.insert(name.clone(), property).is_some() {
                        fault = Some(format!("the model would see two parameters called `{name}`"));
                    }
                    required.extend(is_required.then_some(name));
                }
            }
            json!({
                "type": "object",
                "properties": properties,
                "required": required,
                "$defs": generator.take_definitions(false),
            })
        });
        let mut shown = schema::neutral(&written, Source::Types);
        for parameter in parameters.iter().filter(|it| it.fields.is_none()) {
            parameter.add_bounds(&mut written["properties"][parameter.name]);
            parameter.add_bounds(&mut shown["properties"][parameter.name]);
        }
        let mut decoder = Decoder::new(&written, Source::Types, &marks);
        decoder.fault = fault.or(decoder.fault);
        Self::assemble(shown, decoder.with_parameters(parameters))
    }

    /// The parameters of a final-answer tool: a struct's own fields, or else one named `answer`.
    pub fn answer<T: JsonSchema + DeserializeOwned>() -> Self {
        let generate = || schema::generator().into_root_schema_for::<T>().to_value();
        let (mut written, marks) = marks::collect(generate);
        if !schema::is_struct(&written) {
            return Self::new(vec![Parameter::of::<T>(ANSWER_PARAMETER, "")]);
        }
        if written.get("properties").is_none() {
            written["properties"] = json!({});
        }
        let mut decoder = Decoder::new(&written, Source::Types, &marks);
        decoder.whole = Some(read_as::<T>);
        Self::assemble(schema::neutral(&written, Source::Types), decoder)
    }

    /// The same answer, with the code that rewrites it if its type is closed.
    pub fn rewritten_by(self, rewrite: Option<Rewrite>) -> Self {
        Self { rewrite, ..self }
    }

    /// The parameters of a tool that is defined at run time, from its JSON Schema.
    ///
    /// Arguments get the same conversions and checks as any others. Defaults are left to the tool,
    /// and arguments that the schema does not name pass through unless it forbids them.
    pub fn from_schema(written: Value) -> Self {
        let fault = unusable(&written);
        let mut written = if written.is_null() || fault.is_some() { json!({}) } else { written };
        nullable::respell(&mut written);
        let mut decoder = Decoder::new(&written, Source::Json, &Marks::default());
        decoder.fault = fault.or(decoder.fault);
        Self::assemble(schema::neutral(&written, Source::Json), decoder)
    }

    /// The one parameter `answer`, from its JSON Schema.
    pub(crate) fn answer_from_schema(mut answer: Value) -> Self {
        let mut whole = json!({ "type": "object", "required": [ANSWER_PARAMETER] });
        for key in ["$schema", "$id"] {
            if let Some(value) = answer.as_object_mut().and_then(|it| it.shift_remove(key)) {
                whole[key] = value;
            }
        }
        repoint_to_answer(&mut answer);
        whole["properties"] = json!({ ANSWER_PARAMETER: answer });
        Self::from_schema(whole)
    }

    /// The schema of the parameter `answer`, standing alone.
    pub(crate) fn only_schema(&self) -> Value {
        let mut schema = self.schema["properties"][ANSWER_PARAMETER].clone();
        if let (Some(schema), Some(definitions)) =
            (schema.as_object_mut(), self.schema.get("$defs"))
        {
            schema.insert("$defs".into(), definitions.clone());
        }
        schema
    }

    fn assemble(shown: Value, decoder: Decoder) -> Self {
        Self {
            schema: Arc::new(shown),
            decoder: Arc::new(decoder),
            takes_note: false,
            rewrite: None,
        }
    }

    /// Why a tool or an agent with these parameters cannot be used, worded to follow "because".
    pub(crate) fn fault(&self) -> Option<&str> {
        self.decoder.fault.as_deref()
    }

    /// The same parameters, and the optional note that a handoff or a nested chat takes. It
    /// decodes to a string that is not blank, or to nothing.
    pub(crate) fn with_note(&self, description: &str) -> Self {
        if self.names().any(|name| name == NOTE_PARAMETER) {
            return self.clone();
        }
        let mut schema = Value::clone(&self.schema);
        schema["properties"][NOTE_PARAMETER] =
            json!({ "type": "string", "description": description });
        Self { schema: Arc::new(schema), takes_note: true, rewrite: None, ..self.clone() }
    }

    /// The schema that models are shown.
    pub(crate) fn schema(&self) -> &Arc<Value> {
        &self.schema
    }

    /// The names, in declared order. The note is not among them.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.schema["properties"].as_object().into_iter().flat_map(Map::keys);
        names.map(String::as_str).filter(|name| !self.takes_note || *name != NOTE_PARAMETER)
    }

    /// The function's own parameters in order. A flattened struct is one, with its fields' names.
    fn positions(&self) -> impl Iterator<Item = (&str, Option<&[String]>)> {
        let typed = &self.decoder.typed;
        let untyped = self.names().take_while(|_| typed.is_empty()).map(|name| (name, None));
        typed.iter().map(|it| (it.name, it.fields.as_deref())).chain(untyped)
    }

    /// Takes the value of each parameter in order, as [`Self::decode_positional`] reads them.
    pub(crate) fn take_positional(
        &self,
        arguments: &mut Map<String, Value>,
    ) -> impl Iterator<Item = Option<Value>> {
        self.positions().map(|(name, fields)| match fields {
            Some(fields) => {
                Some(fields.iter().filter_map(|it| arguments.remove_entry(it)).collect())
            }
            None => arguments.remove(name),
        })
    }

    /// Makes lossless conversions, fills defaults in, enforces bounds and checks that each value
    /// reads as its Rust type.
    pub(crate) fn decode(&self, mut given: Map<String, Value>) -> Result<Arguments, ArgumentError> {
        let note = self.takes_note.then(|| given.shift_remove(NOTE_PARAMETER)).flatten();
        let mut arguments = self.decoder.decode(given, Origin::Model)?;
        // A note is advice, so any value that the model sent will do.
        let note = note.filter(|note| !note.is_null()).map(into_text);
        if let Some(note) = note.filter(|note| !note.trim().is_empty()) {
            arguments.insert(NOTE_PARAMETER.into(), note.into());
        }
        Ok(Arguments(arguments))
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
        let mut given = Map::new();
        for ((name, fields), value) in self.positions().zip(values) {
            match (fields, value) {
                (None, value) => drop(given.insert(name.into(), value)),
                (Some(fields), Value::Object(own)) => {
                    given.extend(own.into_iter().filter(|(name, _)| fields.contains(name)));
                }
                (Some(_), _) => return Err(ArgumentError(format!("`{name}` must be an object"))),
            }
        }
        // Where the type has no `null`, it stands for an optional parameter that was left out.
        given.retain(|name, value| {
            !value.is_null()
                || self.decoder.is_required(name)
                || self.decoder.typed.iter().any(|it| match &it.fields {
                    Some(fields) => fields.contains(name),
                    None => it.name == name && it.reads_null(),
                })
        });
        self.decoder.decode(given, Origin::Code).map(Arguments)
    }
}

/// Why a schema from elsewhere can be no tool's, whatever its keywords.
fn unusable(schema: &Value) -> Option<String> {
    let kinds = &schema["type"];
    let is_object = |kind: &Value| kind == "object";
    if text::depth(schema) > MAX_SCHEMA_DEPTH {
        Some(format!("its schema nests more than {MAX_SCHEMA_DEPTH} levels deep"))
    } else if schema.to_string().len() > MAX_SCHEMA_BYTES {
        Some(format!("its schema is larger than {} KiB", MAX_SCHEMA_BYTES >> 10))
    } else if !kinds.is_null() && !is_object(kinds) && !list(kinds).iter().any(is_object) {
        Some("its schema does not describe an object, which is what a model sends".into())
    } else {
        None
    }
}

/// References start from the root, so those of a schema that becomes the property `answer` must
/// start from there.
fn repoint_to_answer(schema: &mut Value) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && (reference == "#" || reference.starts_with("#/"))
    {
        reference.insert_str(1, &format!("/properties/{ANSWER_PARAMETER}"));
    }
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(repoint_to_answer),
        Value::Object(keywords) => keywords.values_mut().for_each(repoint_to_answer),
        _ => {}
    }
}
