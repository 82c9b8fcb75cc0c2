//! What a real model makes of a deferred call, of its outcome and of an edit.

use swarm_core::Decision;

use crate::real_model::real_model;
use crate::support::*;

/// Refund an amount in euros.
#[tool(approval, deferred)]
fn refund(euros: u32) -> String {
    format!("Refunded {euros} euros.")
}

/// Handles refunds.
#[agent(tools = [refund])]
fn billing() -> &'static str {
    "You handle refunds for a shop. Be brief."
}

swarm! { Desk() { agents: [billing]; start: billing; } }

const REQUEST: &str = "Please refund me 80 euros.";

fn asks_for_a_refund() -> Reply {
    call("refund", json!({ "euros": 80 }))
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn it_says_that_a_deferred_call_waits_and_does_not_repeat_it() {
    let model = script([asks_for_a_refund()]).model();
    let mut chat = Desk::new(model).max_requests(1).conversation(());
    chat.send(REQUEST).await.unwrap_err();
    let mut chat = Desk::new(real_model()).max_requests(2).resume(reloaded(&chat)).unwrap();
    let text = chat.proceed().await.unwrap().text().to_lowercase();
    assert!(["wait", "approv", "pending"].iter().any(|word| text.contains(word)), "{text}");
    assert_eq!(statuses(&chat), [CallStatus::Deferred]);
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn it_tells_the_user_the_outcome_with_the_edited_amount() {
    let model = script([asks_for_a_refund(), say("It waits for approval.")]).model();
    let mut chat = Desk::new(model).conversation(());
    let id = chat.send(REQUEST).await.unwrap().pending()[0].id().to_owned();
    chat.decide(&id, Decision::approve().arguments(json!({ "euros": 65 }))).unwrap();
    let mut chat = Desk::new(real_model()).max_requests(2).resume(reloaded(&chat)).unwrap();
    assert_has!(chat.proceed().await.unwrap().text(), "65");
    assert!(chat.pending().is_empty());
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn after_a_stop_it_tells_the_outcome_and_leaves_the_stopped_request_alone() {
    let model = script([asks_for_a_refund(), say("It waits for approval.")]).model();
    let mut chat = Desk::new(model).conversation(());
    let id = chat.send(REQUEST).await.unwrap().pending()[0].id().to_owned();
    let mut chat = chat.start("Refund me another 30 euros.").stop().await.unwrap();
    chat.approve(&id).unwrap();
    let mut chat = Desk::new(real_model()).max_requests(2).resume(reloaded(&chat)).unwrap();
    assert_has!(chat.proceed().await.unwrap().text(), "80");
    assert!(chat.pending().is_empty());
}
