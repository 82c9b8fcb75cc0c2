//! What a flow tells a real model about a failure.

use crate::real_model::real_model;
use crate::support::*;

/// Finds the price.
#[tool]
fn price() -> &'static str {
    "The bicycle costs 417 euros."
}

/// Finds the delivery date.
#[tool]
fn delivery() -> Result<String, ToolError> {
    Err(ToolError::new("The carrier does not answer."))
}

/// Pays for the bicycle.
#[tool]
fn charge() -> String {
    panic!("the receipt is torn")
}

/// Talks to customers.
#[agent]
fn seller() -> &'static str {
    "You sell bicycles. Tell the customer what you found out, in one sentence."
}

swarm! {
    Shop() {
        agents: [seller];
        start: seller;
        seller -> quote when "the customer wants a quote";
        seller -> pay when "the customer wants to pay";
        flow pay = charge;
        flow quote = price, delivery;
        flow tell = try price, try delivery -> seller;
    }
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_caller_uses_what_a_failed_nested_chat_had_found() {
    let mut chat = Shop::new(script([calls(["quote"])]).model()).max_requests(1).conversation(());
    chat.send("A quote for the bicycle, please.").await.unwrap_err();
    let turn = Shop::new(real_model()).resume(reloaded(&chat)).unwrap().proceed().await.unwrap();
    assert_has!(turn.text(), "417");
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_step_reads_the_results_of_try() {
    let mut chat = Shop::new(real_model()).conversation(());
    let run = chat.run(Shop::tell, "A quote for the bicycle, please.").await.unwrap();
    assert_has!(run.text(), "417");
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_caller_does_not_repeat_a_flow_whose_outcome_is_unknown() {
    let mut chat = Shop::new(script([calls(["pay"])]).model()).max_requests(1).conversation(());
    chat.send("I will pay for the bicycle now.").await.unwrap_err();
    let mut chat = Shop::new(real_model()).max_requests(2).resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(chat.history().calls().filter(|call| call.name == "pay").count(), 1);
}
