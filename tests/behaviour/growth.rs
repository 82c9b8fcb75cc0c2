//! Ten times the work writes at most twelve times the bytes, and all of it opens again.

use std::sync::Arc;

use swarm_core::builder::{AgentSpec, Dynamic, SwarmBuilder};

use crate::memory_store::{Fault, Memory};
use crate::support::*;

/// Counts up to a number.
#[tool]
async fn count(to: String, _key: &CallKey) -> Vec<String> {
    (0..to.parse().unwrap()).map(|item: usize| format!("item {item:04} {:040}", 0)).collect()
}

/// Gives its text back.
#[tool]
async fn echo(text: String, _key: &CallKey) -> String {
    text
}

/// Gives its text back, with leave.
#[tool(approval)]
async fn sign(text: String, _key: &CallKey) -> String {
    text
}

fn office(size: usize, tool: &'static str) -> Swarm<Dynamic> {
    let model = Model::from_fn(move |request| {
        let call = |reply: Reply, _| reply.and_call(tool, json!({ "text": "x".repeat(50) }));
        let starts = request.agent == "desk" && request.messages.len() == 1;
        Ok(if starts { (0..size).fold(Reply::default(), call) } else { say(&"y".repeat(50)) })
    });
    let mut builder = SwarmBuilder::new("Office");
    builder.tool::<count>().tool::<echo>().tool::<sign>();
    builder.add_agent(AgentSpec::new("desk", "Help.").tools(["echo", "sign"])).start("desk");
    builder
        .add_agent(AgentSpec::new("writer", "Write."))
        .add_agent(AgentSpec::new("critic", "Judge."));
    builder
        .flow("tools", "count -> each echo")
        .flow("agents", "count -> each writer -> each critic");
    builder.flow("rounds", format!("writer -> critic repeat {size}"));
    builder.build(model).unwrap()
}

/// Runs a flow, or else a reply of `size` calls of a tool.
async fn start(work: &'static str, size: usize, store: &Memory) -> Conversation<Dynamic> {
    let swarm = office(size, work);
    let mut chat = swarm.open(store, "id", ()).await.unwrap();
    _ = match swarm.flow(work) {
        Ok(flow) => chat.run(flow, size.to_string()).await.map(drop),
        Err(_) => chat.send("Go.").await.map(drop),
    };
    if !chat.pending().is_empty() {
        chat.pending().iter().for_each(|call| chat.approve(call.id()).unwrap());
        _ = chat.proceed().await;
    }
    chat
}

const WORK: [&str; 5] = ["tools", "agents", "rounds", "echo", "sign"];

#[tokio::test(start_paused = true)]
async fn commits_and_saved_states_grow_in_step_with_the_work() {
    for work in WORK {
        let mut costs = Vec::new();
        for size in [25, 250] {
            let store = Memory::default();
            let chat = start(work, size, &store).await;
            assert!(!chat.state().is_open(), "{work}");
            costs.push([store.bytes_written(), saved(&chat).len()]);
        }
        assert!((0..2).all(|it| costs[1][it] <= 12 * costs[0][it]), "{work}: {costs:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn long_work_carries_on_from_any_commit() {
    for work in WORK {
        let whole = start(work, 40, &Memory::default()).await;
        for commit in [2, 3, 5, 20, 38] {
            let store = Memory::default();
            store.set_fault(Some((commit, Fault::Dies)));
            start(work, 40, &store).await;
            store.set_fault(None);
            sleep(20_000).await;
            let mut chat = office(40, work).open(&store, "id", ()).await.unwrap();
            assert_eq!(reloaded(&chat).open_steps(), chat.state().open_steps());
            while chat.state().is_open() {
                chat.pending().iter().for_each(|call| chat.approve(call.id()).unwrap());
                chat.proceed().await.unwrap();
            }
            let text =
                |chat: &Conversation<_>| chat.history().messages().last().unwrap().text.clone();
            assert_eq!(text(&chat), text(&whole), "{work} from commit {commit}");
            assert_eq!(results(&chat), results(&whole));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stored_turn_does_not_copy_the_history() {
    let mut chat = office(1, "echo").open(&Memory::default(), "id", ()).await.unwrap();
    chat.send("One.").await.unwrap();
    let first = Arc::clone(&chat.history().messages()[0]);
    let holders = Arc::strong_count(&first);

    let mut turn = std::pin::pin!(chat.send("Two."));
    assert!(futures_util::FutureExt::now_or_never(turn.as_mut()).is_none(), "it is committing");
    assert_eq!(Arc::strong_count(&first), holders);
}
