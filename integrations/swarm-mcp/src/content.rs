//! A swarm's values, as MCP's results.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;
use swarm_core::File;

pub(crate) fn into_result(mut value: Value) -> CallToolResult {
    let mut blocks = Vec::new();
    take_files(&mut value, &mut blocks);
    blocks.insert(0, ContentBlock::text(text(&value)));
    let mut result = CallToolResult::success(blocks);
    result.structured_content = value.is_object().then_some(value);
    result
}

/// Gives each file a block of its own and leaves its URI, since no model can read base64 as text.
fn take_files(value: &mut Value, blocks: &mut Vec<ContentBlock>) {
    if let Some(file) = file_in(value)
        && let Some(data) = file.base64()
    {
        let plain = |it: char| if it.is_ascii_alphanumeric() || it == '.' { it } else { '-' };
        let name: String = value["name"].as_str().unwrap_or("file").chars().map(plain).collect();
        let uri = format!("attachment:{}/{name}", blocks.len() + 1);
        blocks.push(if file.is_image() {
            ContentBlock::image(data, &file.media_type)
        } else {
            let blob = ResourceContents::blob(data, &uri).with_mime_type(&file.media_type);
            ContentBlock::resource(blob)
        });
        *value = uri.into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| take_files(it, blocks)),
        Value::Object(fields) => fields.values_mut().for_each(|it| take_files(it, blocks)),
        _ => {}
    }
}

/// The `File` or the `Image` that was written as this value, if it holds its bytes.
fn file_in(value: &Value) -> Option<File> {
    let is_own = |name: &String| matches!(&**name, "name" | "media_type" | "url");
    let url = value["url"].as_str().filter(|url| url.starts_with("data:"))?;
    value.as_object()?.keys().all(is_own).then(|| File::from_url(url).ok())?
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
