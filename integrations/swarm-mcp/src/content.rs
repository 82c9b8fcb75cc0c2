//! A swarm's values, as MCP's results.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;
use swarm_core::File;

/// Each file gets a block of its own and leaves its URI behind, since no model reads base64 as text.
pub(crate) fn into_result(mut value: Value) -> CallToolResult {
    let mut blocks = Vec::new();
    File::take_from(&mut value, |file| {
        let plain = |it: char| if it.is_ascii_alphanumeric() || it == '.' { it } else { '-' };
        let name: String = file.name.as_deref().unwrap_or("file").chars().map(plain).collect();
        let uri = format!("attachment:{}/{name}", blocks.len() + 1);
        blocks.push(block(file, &uri));
        uri
    });
    blocks.insert(0, ContentBlock::text(text(&value)));
    let mut result = CallToolResult::success(blocks);
    result.structured_content = value.is_object().then_some(value);
    result
}

fn block(file: &File, uri: &str) -> ContentBlock {
    let data = file.base64().unwrap_or_default();
    if file.is_image() {
        return ContentBlock::image(data, &file.media_type);
    }
    ContentBlock::resource(ResourceContents::blob(data, uri).with_mime_type(&file.media_type))
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
