//! What a rewind and an overflow leave of a conversation, on a real model.

use crate::real_model::real_model;
use crate::support::*;

/// Refund the order.
#[tool]
fn refund() -> &'static str {
    "Refunded 40 euros, with the reference R-517."
}

/// Export the invoice.
#[tool]
fn export() -> String {
    let lines: String = (1..40).map(|part| format!("Part {part}: {part} euros\n")).collect();
    format!("Invoice 77\n{lines}Labour: 132 euros\nTotal: 912 euros.")
}

/// Serves customers.
#[agent(tools = [refund, export])]
fn desk() -> &'static str {
    "You are the desk of a bicycle shop. Be brief."
}

swarm! { Shop() { agents: [desk]; start: desk; } }

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn an_agent_knows_of_a_call_that_outlasted_a_rewind() {
    let mut chat = Shop::new(script([calls(["refund"]), say("Done.")]).model()).conversation(());
    chat.send("Refund my order.").await.unwrap();
    chat.rewind(chat.history().messages()[0].id).await.unwrap();
    let mut chat = Shop::new(real_model()).resume(reloaded(&chat)).unwrap();
    assert_has!(chat.send("What is my refund's reference?").await.unwrap().text(), "R-517");
    assert_eq!(chat.history().calls().count(), 1);
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn an_agent_answers_from_a_shortened_result() {
    let overflow = ModelError::new(ModelErrorKind::ContextOverflow, "too long");
    let model = script([calls(["export"])]).then_error(overflow).then_error(outage()).model();
    let mut chat = Shop::new(model.retries(0)).conversation(());
    chat.send("What is the total of my invoice?").await.unwrap_err();
    let mut chat = Shop::new(real_model()).resume(reloaded(&chat)).unwrap();
    assert_has!(chat.proceed().await.unwrap().text(), "912");
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn an_agent_does_not_repeat_calls_that_are_left_out() {
    let overflow = ModelError::new(ModelErrorKind::ContextOverflow, "too long");
    let model = script([calls(["refund"; 12])]).then_error(overflow).then_error(outage()).model();
    let mut chat = Shop::new(model.retries(0)).conversation(());
    chat.send("Refund my 12 orders.").await.unwrap_err();
    let mut chat = Shop::new(real_model()).resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(chat.history().calls().count(), 12);
}
