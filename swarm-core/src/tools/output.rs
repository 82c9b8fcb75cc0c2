//! What a tool gives back.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{ArgumentError, Jump};

/// The outcome of a tool that returned.
pub type ToolResult = Result<ToolOutput, ToolError>;

/// A tool's value, and any jump.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolOutput {
    /// A model reads a string as it is, and anything else as JSON.
    pub value: Value,
    /// Who speaks next, if the tool chose.
    pub jump: Option<Jump>,
}

/// A tool's failure.
///
/// The model reads the text of [`ToolError::new`]. Any other error, such as one that `?` converts,
/// goes to the application's events and log, and the model learns only that the tool failed.
#[derive(Clone, Debug)]
pub struct ToolError(pub(crate) Failure);

#[derive(Clone, Debug)]
pub(crate) enum Failure {
    ForModel(String),
    Arguments(ArgumentError),
    Internal(Arc<dyn Error + Send + Sync>),
}

impl ToolError {
    /// An error for the model to read and act on.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Failure::ForModel(message.into()))
    }

    /// An error for the application alone. Takes text, a boxed error or an `anyhow::Error`.
    pub fn internal(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Failure::Internal(error.into().into()))
    }

    /// All that a model may know of it.
    pub(crate) fn for_model(&self) -> String {
        match &self.0 {
            Failure::ForModel(message) => format!("Error: {message}"),
            Failure::Arguments(error) => format!("Invalid arguments: {error}"),
            Failure::Internal(_) => "Error: the tool failed.".to_owned(),
        }
    }

    /// The underlying error, if it is one that the model does not see.
    pub fn hidden(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        match &self.0 {
            Failure::Internal(error) => Some(&**error),
            Failure::ForModel(_) | Failure::Arguments(_) => None,
        }
    }
}

impl<E: Error + Send + Sync + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::internal(error)
    }
}

impl From<ArgumentError> for ToolError {
    fn from(error: ArgumentError) -> Self {
        Self(Failure::Arguments(error))
    }
}

impl From<ToolError> for Box<dyn Error + Send + Sync> {
    fn from(error: ToolError) -> Self {
        error.to_string().into()
    }
}

impl From<ToolError> for Box<dyn Error> {
    fn from(error: ToolError) -> Self {
        error.to_string().into()
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Failure::ForModel(message) => f.write_str(message),
            Failure::Arguments(error) => error.fmt(f),
            Failure::Internal(error) => error.fmt(f),
        }
    }
}
