//! A value of a response, whose strings still lie in the response's text.

use std::borrow::Cow;

use serde_json_borrow::Value;

use crate::models::ModelError;
use crate::models::wire::{failure, value};

/// A field that is missing reads as `null`, which has no fields and no items.
#[derive(Clone, Copy)]
pub(super) struct Json<'a>(pub &'a Value<'a>);

impl Default for Json<'_> {
    fn default() -> Self {
        Self(&Value::Null)
    }
}

impl<'a> Json<'a> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The named fields of an object.
    pub fn fields<const N: usize>(self, names: &[&str; N]) -> Result<[Self; N], ModelError> {
        let mut found = [Self::default(); N];
        self.find(names, &mut found).map(|()| found)
    }

    fn find(self, names: &[&str], found: &mut [Self]) -> Result<(), ModelError> {
        match self.0 {
            Value::Null => {}
            Value::Object(object) => {
                for (key, value) in object.iter() {
                    if let Some(index) = names.iter().position(|name| *name == key) {
                        found[index] = Self(value);
                    }
                }
            }
            _ => return Err(self.is_not(&format!("an object with `{}`", names[0]))),
        }
        Ok(())
    }

    pub fn items(self) -> Result<impl ExactSizeIterator<Item = Self>, ModelError> {
        match self.0 {
            Value::Null => Ok([].iter().map(Self)),
            Value::Array(items) => Ok(items.iter().map(Self)),
            _ => Err(self.is_not("a list")),
        }
    }

    fn is_not(self, expected: &str) -> ModelError {
        failure::malformed(&format!("it has `{:.60}` in place of {expected}", self.0.to_string()))
    }

    /// A string as it is, nothing for `null`, and the JSON of anything else.
    pub fn text(self) -> Cow<'a, str> {
        match self.0 {
            Value::Str(text) => Cow::Borrowed(text),
            Value::Null => Cow::Borrowed(""),
            other => other.to_string().into(),
        }
    }

    /// A count, however the server wrote it.
    pub fn count(self) -> u64 {
        match self.0 {
            Value::Null => 0,
            other => other.as_u64().unwrap_or_else(|| value::count(&other.into())),
        }
    }

    pub fn to_value(self) -> serde_json::Value {
        self.0.into()
    }
}
