//! Keeping the rest of a result when `rmcp` does not know one of its content blocks.

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ContentBlock, JsonRpcMessage, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::{Value, json};

/// A transport on which each unknown block arrives as a block of text.
pub(crate) struct Lenient<T>(pub T);

impl<T: Transport<RoleClient>> Transport<RoleClient> for Lenient<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let mut message = self.0.receive().await?;
        if let JsonRpcMessage::Response(response) = &mut message
            && let ServerResult::CustomResult(result) = &mut response.result
            && let Some(Value::Array(blocks)) = result.0.get_mut("content")
        {
            blocks.iter_mut().for_each(replace_if_unknown);
            if let Ok(result) = Deserialize::deserialize(&result.0) {
                response.result = ServerResult::CallToolResult(result);
            }
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}

fn replace_if_unknown(block: &mut Value) {
    if ContentBlock::deserialize(&*block).is_err() {
        let text = match (block["type"].as_str(), block["text"].as_str()) {
            (Some("text"), Some(text)) => text.to_owned(),
            (kind, _) => format!("[content of type {:.40} is left out]", kind.unwrap_or("unknown")),
        };
        *block = json!({ "type": "text", "text": text });
    }
}
