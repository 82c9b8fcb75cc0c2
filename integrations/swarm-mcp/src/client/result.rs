//! A server's result, as a swarm's value.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde::Serialize;
use serde_json::Value;
use swarm_core::{File, ToolError};

use super::repair::repair;
use crate::content;

/// What a tool gives: its value, and then any files.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Output {
    Value(Value),
    File(File),
    List(Vec<Self>),
}

/// MCP means an error result for the model to read.
pub(crate) fn into_output(result: CallToolResult) -> Result<Output, ToolError> {
    let (mut blocks, mut files) = (Vec::new(), Vec::new());
    let is_error = result.is_error == Some(true);
    for block in result.content {
        match file_in(&block).filter(|_| !is_error && files.len() < File::MAX_COUNT) {
            Some(file) => files.push(Output::File(file)),
            None => blocks.push(block_text(block)),
        }
    }
    let text = blocks.join("\n");
    let value = match result.structured_content {
        Some(value) if is_repeated(&value, &blocks) => text.into(),
        Some(value) if text.trim().is_empty() => value,
        None | Some(Value::Null) => text.into(),
        Some(value) => format!("{text}\n{value}").into(),
    };
    if is_error {
        return Err(ToolError::new(content::text(&value)));
    }
    if files.is_empty() {
        return Ok(Output::Value(value));
    }
    let text = (value != "").then(|| Output::Value(content::text(&value).into()));
    Ok(Output::List(text.into_iter().chain(files).collect()))
}

/// The block's bytes, if they are of a kind that models read.
fn file_in(block: &ContentBlock) -> Option<File> {
    let read = |base64: &str| File::from_url(format!("data:;base64,{base64}")).ok();
    match block {
        ContentBlock::Image(image) => read(&image.data).filter(File::is_image),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::BlobResourceContents { uri, blob, .. } => {
                Some(read(blob)?.named(uri.rsplit('/').next().unwrap_or_default()))
            }
            _ => None,
        },
        _ => None,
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

/// The model is told of what it cannot be shown.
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
