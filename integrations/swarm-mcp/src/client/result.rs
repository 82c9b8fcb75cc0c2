//! A server's result, as a swarm's value.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;
use swarm_core::ToolError;

use super::repair::repair;

/// MCP means an error result for the model to read.
pub(crate) fn into_value(result: CallToolResult) -> Result<Value, ToolError> {
    let blocks: Vec<_> = result.content.into_iter().map(block_text).collect();
    let text = blocks.join("\n");
    let value = match result.structured_content {
        Some(value) if is_repeated(&value, &blocks) => text.into(),
        Some(value) if text.trim().is_empty() => value,
        None | Some(Value::Null) => text.into(),
        Some(value) => format!("{text}\n{value}").into(),
    };
    match result.is_error {
        Some(true) => Err(ToolError::new(crate::content::text(&value))),
        _ => Ok(value),
    }
}

/// Whether the blocks hold exactly the structured content, so that the model need not read it twice.
fn is_repeated(value: &Value, blocks: &[String]) -> bool {
    let is_one_block = |value| blocks.iter().any(|block| spells(block, value));
    // The official SDKs wrap anything but an object in one field, and give each item a block.
    let wrapped = (value.as_object().filter(|fields| fields.len() == 1))
        .and_then(|fields| fields.get("result").or(fields.get("content")));
    let is_all_blocks = |items: &Vec<Value>| {
        items.len() > 1
            && items.len() == blocks.len()
            && blocks.iter().zip(items).all(|(block, item)| spells(block, item))
    };
    is_one_block(value)
        || wrapped.is_some_and(|it| is_one_block(it) || it.as_array().is_some_and(is_all_blocks))
}

fn spells(text: &str, value: &Value) -> bool {
    value == text || serde_json::from_str(&repair(text)).is_ok_and(|read: Value| read == *value)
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
