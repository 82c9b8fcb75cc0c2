//! Tool results, between MCP's content blocks and a swarm's values.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;
use swarm_core::ToolError;

const MAX_SUMMARY_BYTES: usize = 2_000;

/// MCP means an error result for the model to read.
pub(crate) fn from_result(result: CallToolResult) -> Result<Value, ToolError> {
    let blocks: Vec<_> = result.content.into_iter().map(block_text).collect();
    let value = match result.structured_content {
        Some(value) if blocks.is_empty() => value,
        Some(value) if !is_told(&value, &blocks.join("\n")) => {
            format!("{}\n{value}", blocks.join("\n")).into()
        }
        _ => blocks.join("\n").into(),
    };
    if result.is_error == Some(true) { Err(ToolError::new(text(&value))) } else { Ok(value) }
}

/// Whether `text` has every value inside `value`. Most servers repeat their structured
/// content as text, in one layout or another, but some only sum it up: "Found 2 rooms."
fn is_told(value: &Value, text: &str) -> bool {
    fn has(text: &str, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().all(|item| has(text, item)),
            Value::Object(fields) => fields.values().all(|field| has(text, field)),
            Value::String(own) if text.contains(own) => true,
            other => text.contains(&other.to_string()),
        }
    }
    // The search takes time for each value, so a long text is taken to be more than a summary.
    text.len() > MAX_SUMMARY_BYTES || has(text, value)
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
