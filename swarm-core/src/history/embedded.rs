//! The files inside a value that is already JSON, such as the output of a step.

use serde_json::Value;

use super::File;

impl File {
    /// Takes each file or image out of a value, and leaves in its place the text that `stand_in`
    /// gives for it. Links stay where they are: a model may have written one, so it is not safe to
    /// hand to a page that would fetch it.
    ///
    /// ```
    /// use swarm_core::{File, json};
    ///
    /// let bill = File::from_bytes("%PDF-1.7")?.named("bill.pdf");
    /// let mut value = json!({ "total": 12, "bill": bill });
    /// let files = File::take_from(&mut value, File::label);
    /// assert_eq!(files, [bill]);
    /// assert_eq!(value, json!({ "total": 12, "bill": "[Attached file: bill.pdf]" }));
    /// # Ok::<(), swarm_core::history::FileError>(())
    /// ```
    pub fn take_from(value: &mut Value, mut stand_in: impl FnMut(&Self) -> String) -> Vec<Self> {
        let (mut files, mut unvisited) = (Vec::new(), vec![value]);
        while let Some(value) = unvisited.pop() {
            if let Some(file) = Self::written_as(value) {
                *value = stand_in(&file).into();
                files.push(file);
            }
            match value {
                Value::Array(items) => unvisited.extend(items.iter_mut().rev()),
                Value::Object(fields) => unvisited.extend(fields.values_mut().rev()),
                _ => {}
            }
        }
        files
    }

    /// The `File` or the `Image` that serde writes as this value, if it holds its bytes.
    fn written_as(value: &Value) -> Option<Self> {
        let url = value["url"].as_str().filter(|url| url.starts_with("data:"))?;
        let is_own = |key: &String| matches!(&**key, "name" | "media_type" | "url");
        let file = value.as_object()?.keys().all(is_own).then(|| Self::from_url(url))?.ok()?;
        Some(file.named(value["name"].as_str().unwrap_or_default()))
    }
}
