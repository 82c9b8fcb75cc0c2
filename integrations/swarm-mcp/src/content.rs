//! A swarm's values, as MCP's results.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::Value;

pub(crate) fn into_result(value: Value) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(text(&value))]);
    result.structured_content = value.is_object().then_some(value);
    result
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
