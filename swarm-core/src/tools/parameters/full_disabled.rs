//! Without the `jsonschema` feature, a schema that needs it is refused.

use serde_json::Value;

use super::ArgumentError;

pub(super) enum FullValidator {}

impl FullValidator {
    pub fn new(_: &Value, unsupported: &str) -> Result<Self, String> {
        Err(format!("it has {unsupported}, which needs the `jsonschema` feature of `swarm-core`"))
    }

    pub fn validate(&self, _: &Value) -> Result<(), ArgumentError> {
        match *self {}
    }
}
