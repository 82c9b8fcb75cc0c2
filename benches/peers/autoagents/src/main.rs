//! autoagents: ReAct executor, direct mode, the Chat Completions wire. History lives in the
//! agent's memory, so each run builds its own agent (metered) over one shared LLM client.

use autoagents::async_trait;
use autoagents::core::agent::memory::SlidingWindowMemory;
use autoagents::core::agent::prebuilt::executor::ReActAgent;
use autoagents::core::agent::task::Task;
use autoagents::core::agent::{AgentBuilder, DirectAgent};
use autoagents::core::tool::{ToolCallError, ToolRuntime, ToolT};
use autoagents::llm::backends::openai::{OpenAI, OpenAIApiMode};
use autoagents::llm::builder::LLMBuilder;
use autoagents_derive::{AgentHooks, ToolInput, agent, tool};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize, ToolInput, Debug)]
struct Key {
    #[input(description = "What to act on.")]
    key: String,
}

#[tool(name = "lookup", description = "Look a value up by its key.", input = Key)]
struct Lookup {}

#[async_trait]
impl ToolRuntime for Lookup {
    async fn execute(&self, args: Value) -> Result<Value, ToolCallError> {
        let Key { key } = serde_json::from_value(args)?;
        Ok(harness::lookup(&key).into())
    }
}

#[tool(name = "search", description = "Search the knowledge base.", input = Key)]
struct Search {}

#[async_trait]
impl ToolRuntime for Search {
    async fn execute(&self, args: Value) -> Result<Value, ToolCallError> {
        let Key { key } = serde_json::from_value(args)?;
        Ok(key.into())
    }
}

#[tool(name = "refund", description = "Refund an order in full.", input = Key)]
struct Refund {}

#[async_trait]
impl ToolRuntime for Refund {
    async fn execute(&self, args: Value) -> Result<Value, ToolCallError> {
        let Key { key } = serde_json::from_value(args)?;
        Ok(key.into())
    }
}

#[tool(name = "notify", description = "Send a note to a customer.", input = Key)]
struct Notify {}

#[async_trait]
impl ToolRuntime for Notify {
    async fn execute(&self, args: Value) -> Result<Value, ToolCallError> {
        let Key { key } = serde_json::from_value(args)?;
        Ok(key.into())
    }
}

#[tool(name = "archive", description = "Archive a finished ticket.", input = Key)]
struct Archive {}

#[async_trait]
impl ToolRuntime for Archive {
    async fn execute(&self, args: Value) -> Result<Value, ToolCallError> {
        let Key { key } = serde_json::from_value(args)?;
        Ok(key.into())
    }
}

// The description is the system prompt and has to be a literal: the text of `harness::system_prompt()`.
#[agent(
    name = "support",
    description = "You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply \
        You are a careful support agent. Look facts up before you reply ",
    tools = [Lookup, Search, Refund, Notify, Archive],
)]
#[derive(Default, Clone, AgentHooks)]
struct Support {}

fn main() {
    let args = harness::args();
    let (turns, streamed) = (args.steps + 1, args.model.starts_with("streamed"));
    harness::runtime().block_on(async {
        let llm = LLMBuilder::<OpenAI>::new()
            .api_key("unused")
            .base_url(format!("{}/", args.base_url))
            .api_mode(OpenAIApiMode::ChatCompletions)
            .model(&args.model)
            .build()
            .unwrap();
        harness::measure(&args, move |task| {
            let llm = llm.clone();
            async move {
                let handle = AgentBuilder::<_, DirectAgent>::new(ReActAgent::with_max_turns(
                    Support {},
                    turns,
                ))
                .llm(llm)
                .stream(streamed)
                .memory(Box::new(SlidingWindowMemory::new(2 * turns + 2)))
                .build()
                .await
                .map_err(|e| format!("{e:?}"))?;
                drop(handle.rx); // nobody reads the events, and the channel holds only 1000
                let task = Task::new(task);
                let output = if streamed {
                    let items =
                        handle.agent.run_stream(task).await.map_err(|e| format!("{e:?}"))?;
                    let last = items.try_fold(String::new(), |_, item| async { Ok(item) });
                    last.await.map_err(|e| format!("{e:?}"))?
                } else {
                    handle.agent.run(task).await.map_err(|e| format!("{e:?}"))?
                };
                harness::expect_done(&output)
            }
        })
        .await
    });
}
