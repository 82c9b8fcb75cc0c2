//! What a tool returns.

use serde::Serialize;
use serde_json::Value;

use super::{Jump, ToolError, json};

/// The outcome of a tool that returned.
pub type ToolResult = Result<ToolOutput, ToolError>;

/// A tool's value, and any jump.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolOutput {
    /// A model reads a string as it is, and anything else as JSON.
    pub value: Value,
    /// Who speaks next, if the tool chose.
    pub jump: Option<Jump>,
    /// The value held a `Some` that JSON writes as `null`, which a later step would read as `None`.
    pub(crate) has_filled_null: bool,
}

impl ToolOutput {
    pub(crate) fn new(value: Value, jump: Option<Jump>) -> Self {
        Self { value, jump, has_filled_null: false }
    }

    /// The output of a tool that returned `value`. Fails if JSON would change or lose the value.
    pub(crate) fn serialize(value: &(impl Serialize + ?Sized)) -> ToolResult {
        let inspected = json::catching(|| json::inspect(value));
        let (value, options) = inspected.map_err(ToolError::unserializable)?;
        Ok(Self { value, jump: None, has_filled_null: options.has_filled_null })
    }
}
