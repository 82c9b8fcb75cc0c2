//! swarms-rs: one shared agent. It sends tool results back as assistant text, never as
//! `role: "tool"`, so the endpoint never says "done"; `max_loops` ends the run after the
//! same number of requests as the others. It always prints to stdout: send that to /dev/null.
//!
//! An agent owns those that it hands off to, so two cannot hand off to each other. The handoff
//! workload is therefore a chain, with a new agent for each handoff.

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
        let model = OpenAI::from_url(args.base_url.as_str(), "unused").set_model(&args.model);
        let builder = |loops: usize| {
            model
                .agent_builder()
                .system_prompt(harness::system_prompt())
                .max_loops(loops as u32)
                .disable_task_complete_tool() // would be a sixth tool
                .add_tool(Lookup)
                .add_tool(Search)
                .add_tool(Refund)
                .add_tool(Notify)
                .add_tool(Archive)
        };
        let hands_off = args.model.starts_with("handoffs");
        let agent = if hands_off {
            let link = |position: usize, loops| {
                let name = ["east", "west"][position % 2];
                builder(loops).agent_name(name).description("Handles tickets.")
            };
            let last = args.steps / 2;
            // The last agent only answers, but it is offered a handoff as the others are.
            let end = link(last, 1).add_handoff(link(last + 1, 1).build()).build();
            (0..last).rev().fold(end, |next, position| link(position, 2).add_handoff(next).build())
        } else {
            builder(args.steps + 1).build()
        };
        let agent = &*Box::leak(Box::new(agent));
        harness::measure(&args, move |task| async move {
            // The output is the whole transcript.
            let output = agent.run(task).await.map_err(|e| format!("{e:?}"))?;
            if hands_off && !output.contains("done") {
                return Err(format!("the last agent did not answer: {output:.200}"));
            }
            Ok(())
        })
        .await
    });
}
