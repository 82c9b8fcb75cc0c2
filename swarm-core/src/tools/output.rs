//! What a tool returns.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use super::{Jump, ToolError, json};
use crate::history::{File, files_in};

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
    /// The files that were written into the value.
    pub(crate) files: Box<[File]>,
}

impl ToolOutput {
    pub(crate) fn new(value: Value, jump: Option<Jump>) -> Self {
        Self { value, jump, has_filled_null: false, files: Box::default() }
    }

    /// The output of a tool that returned `value`. Fails if JSON would change or lose the value.
    pub(crate) fn serialize(value: &(impl Serialize + ?Sized)) -> ToolResult {
        let (inspected, files) = files_in(|| json::catching(|| json::inspect(value)));
        let (value, options) = inspected.map_err(ToolError::unserializable)?;
        Ok(Self {
            value,
            jump: None,
            has_filled_null: options.has_filled_null,
            files: files.into(),
        })
    }

    /// Takes the files out of the value, and leaves a label for each. One that a hook has removed
    /// from the value is gone.
    pub(crate) fn take_files(&mut self) -> Result<Vec<File>, ToolError> {
        let mut taken = Vec::new();
        if self.files.is_empty() {
            return Ok(taken);
        }
        let known = self.files.iter().map(|file| (&*file.url, file));
        take_files(&mut self.value, &known.collect(), &mut taken);
        File::check_all(taken.iter().cloned()).map_err(ToolError::unreadable_result)?;
        // Text beside files, as in `("The chart:", image)`, reads better as lines than as JSON.
        if let Some(lines) = self.value.as_array().filter(|_| !taken.is_empty())
            && let Some(lines) = lines.iter().map(Value::as_str).collect::<Option<Vec<_>>>()
        {
            self.value = lines.join("\n").into();
        }
        Ok(taken)
    }
}

/// Files by their URL.
type Known<'a> = HashMap<&'a str, &'a File>;

/// The file that this object was written from, under the name that any hook has left it.
fn find(value: &Value, known: &Known<'_>) -> Option<File> {
    let file = *known.get(value["url"].as_str()?)?;
    let name = match value.get("media_type") {
        Some(_) => value["name"].as_str(),
        // An `Image` is written as its URL alone. Any other field may just repeat a file's link.
        None if file.is_image() && (file.name.is_none() || file.base64().is_some()) => None,
        None => return None,
    };
    Some(file.clone().named(name.unwrap_or_default()))
}

fn take_files(value: &mut Value, known: &Known<'_>, taken: &mut Vec<File>) {
    if let Some(file) = find(value, known) {
        // With `#[serde(flatten)]`, the object has other fields beside the file's.
        let is_own = |name: &String| matches!(&**name, "name" | "media_type" | "url");
        let is_alone = value.as_object().is_some_and(|fields| fields.keys().all(is_own));
        let place = if is_alone { &mut *value } else { &mut value["url"] };
        *place = file.label().into();
        taken.push(file);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| take_files(it, known, taken)),
        Value::Object(fields) => fields.values_mut().for_each(|it| take_files(it, known, taken)),
        _ => {}
    }
}
