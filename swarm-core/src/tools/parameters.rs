//! The parameters of a tool, a payload or a typed answer: their schema, and decoding against it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Arguments;

/// Why arguments do not fit, worded for the model that sent them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentError(pub String);

impl std::fmt::Display for ArgumentError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// One parameter.
#[derive(Clone)]
pub struct Parameter {}

impl Parameter {
    /// A parameter of type `T`. The description may be empty.
    pub fn of<T: JsonSchema + DeserializeOwned>(
        name: &'static str,
        description: &'static str,
    ) -> Self {
        todo!()
    }

    /// The value used when the model gives none.
    pub fn default(self, value: impl Serialize) -> Self {
        todo!()
    }

    /// Inclusive bounds on a number.
    pub fn range<N: Serialize>(self, min: Option<N>, max: Option<N>) -> Self {
        todo!()
    }

    /// Inclusive bounds on the characters of a string, or the items of a list or map.
    pub fn length(self, min: Option<usize>, max: Option<usize>) -> Self {
        todo!()
    }
}

/// A list of parameters. Cheap to clone.
#[derive(Clone)]
pub struct Parameters {}

impl Parameters {
    /// Builds the schema, once.
    pub fn new(parameters: Vec<Parameter>) -> Self {
        todo!()
    }

    /// The one parameter of a final-answer tool.
    pub fn answer<T: JsonSchema + DeserializeOwned>() -> Self {
        todo!()
    }

    /// The same parameters, and the optional note that a handoff or a nested chat takes.
    pub(crate) fn with_note(&self) -> Self {
        todo!()
    }

    /// The schema that models are shown.
    pub(crate) fn schema(&self) -> &Arc<Value> {
        todo!()
    }

    /// The names, in declared order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// Makes lossless conversions, fills defaults in, enforces bounds and checks that each value
    /// reads as its Rust type.
    pub(crate) fn decode(&self, given: Map<String, Value>) -> Result<Arguments, ArgumentError> {
        todo!()
    }

    /// Decodes a call of the final-answer tool into the answer itself.
    pub(crate) fn decode_answer(&self, given: Map<String, Value>) -> Result<Value, ArgumentError> {
        todo!()
    }
}

/// Reads a call's arguments as a model wrote them. Nothing, blanks and `null` mean `{}`.
pub(crate) fn parse_arguments(text: &str) -> Result<Map<String, Value>, ArgumentError> {
    todo!()
}
