//! Tool results, between MCP's content blocks and a swarm's values.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;
use swarm_core::ToolError;

/// MCP means an error result for the model to read.
pub(crate) fn from_result(result: CallToolResult) -> Result<Value, ToolError> {
    let value = match result.structured_content {
        Some(value) if result.content.is_empty() => value,
        _ => result.content.into_iter().map(block_text).collect::<Vec<_>>().join("\n").into(),
    };
    if result.is_error == Some(true) { Err(ToolError::new(text(&value))) } else { Ok(value) }
}

pub(crate) fn into_result(value: Value) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(text(&value))]);
    result.structured_content = value.is_object().then_some(value);
    result
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// A tool's result is text, so the model is told what it cannot be shown.
fn block_text(block: ContentBlock) -> String {
    match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(image) => format!("[an image ({}) is left out]", image.mime_type),
        ContentBlock::Audio(audio) => format!("[audio ({}) is left out]", audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[{}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, .. } => {
                format!("[the binary resource {uri} is left out]")
            }
            _ => "[a resource is left out]".into(),
        },
        _ => "[content of another kind is left out]".into(),
    }
}
