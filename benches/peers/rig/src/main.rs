//! rig: one shared agent, default settings, the Chat Completions wire.

use futures::StreamExt;
use rig::agent::{MultiTurnStreamItem, StreamingResult};
use rig::providers::openai::OpenAIConfig;
use rig::tool::ToolExecutionError;
use rig::{Agent, AgentBuilder, rig_tool};

/// Look a value up by its key.
#[rig_tool(params(key = "What to act on."))]
async fn lookup(key: String) -> Result<String, ToolExecutionError> {
    Ok(harness::lookup(&key))
}

/// Search the knowledge base.
#[rig_tool(params(key = "What to act on."))]
async fn search(key: String) -> Result<String, ToolExecutionError> {
    Ok(key)
}

/// Refund an order in full.
#[rig_tool(params(key = "What to act on."))]
async fn refund(key: String) -> Result<String, ToolExecutionError> {
    Ok(key)
}

/// Send a note to a customer.
#[rig_tool(params(key = "What to act on."))]
async fn notify(key: String) -> Result<String, ToolExecutionError> {
    Ok(key)
}

/// Archive a finished ticket.
#[rig_tool(params(key = "What to act on."))]
async fn archive(key: String) -> Result<String, ToolExecutionError> {
    Ok(key)
}

fn main() {
    let args = harness::args();
    harness::runtime().block_on(async {
        let client = OpenAIConfig::new("unused").with_base_url(&args.base_url).client();
        let agent = AgentBuilder::new(client.chat(&args.model))
            .preamble(harness::system_prompt())
            .default_max_turns(args.steps + 1)
            .tool(Lookup)
            .tool(Search)
            .tool(Refund)
            .tool(Notify)
            .tool(Archive)
            .build();
        let agent: &Agent = Box::leak(Box::new(agent));
        let streamed = args.model.starts_with("streamed");
        harness::measure(&args, move |task| async move {
            if streamed {
                return read_stream(agent.prompt(task).stream()).await;
            }
            harness::expect_done(&agent.prompt(task).await.map_err(|e| format!("{e:?}"))?.output())
        })
        .await
    });
}

async fn read_stream(mut stream: StreamingResult) -> Result<(), String> {
    while let Some(item) = stream.next().await {
        if let MultiTurnStreamItem::FinalResponse(response) = item.map_err(|e| format!("{e:?}"))? {
            return harness::expect_done(&response.output());
        }
    }
    Err("the stream had no final response".into())
}
