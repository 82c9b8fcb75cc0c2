//! swarms-rs: one shared agent. It sends tool results back as assistant text, never as
//! `role: "tool"`, so the endpoint never says "done"; `max_loops` ends the run after the
//! same number of requests as the others. It always prints to stdout: send that to /dev/null.

use swarms_macro::tool;
use swarms_rs::llm::provider::openai::OpenAI;
use swarms_rs::structs::agent::Agent;

#[derive(Debug, thiserror::Error)]
#[error("tool failed")]
pub struct Failed;

#[tool(description = "Look a value up by its key.", arg(key, description = "What to act on."))]
fn lookup(key: String) -> Result<String, Failed> {
    Ok(harness::lookup(&key))
}

#[tool(description = "Search the knowledge base.", arg(key, description = "What to act on."))]
fn search(key: String) -> Result<String, Failed> {
    Ok(key)
}

#[tool(description = "Refund an order in full.", arg(key, description = "What to act on."))]
fn refund(key: String) -> Result<String, Failed> {
    Ok(key)
}

#[tool(description = "Send a note to a customer.", arg(key, description = "What to act on."))]
fn notify(key: String) -> Result<String, Failed> {
    Ok(key)
}

#[tool(description = "Archive a finished ticket.", arg(key, description = "What to act on."))]
fn archive(key: String) -> Result<String, Failed> {
    Ok(key)
}

fn main() {
    let args = harness::args();
    harness::runtime().block_on(async {
        let agent = OpenAI::from_url(args.base_url.as_str(), "unused")
            .set_model(&args.model)
            .agent_builder()
            .system_prompt(harness::system_prompt())
            .max_loops(args.steps as u32 + 1)
            .disable_task_complete_tool() // would be a sixth tool
            .add_tool(Lookup)
            .add_tool(Search)
            .add_tool(Refund)
            .add_tool(Notify)
            .add_tool(Archive)
            .build();
        let agent = &*Box::leak(Box::new(agent));
        harness::measure(&args, move |task| async move {
            agent.run(task).await.map(drop).map_err(|e| format!("{e:?}"))
        })
        .await
    });
}
