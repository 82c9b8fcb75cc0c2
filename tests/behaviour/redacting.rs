//! `hooks::redact`, at each way in.

use serde_json::Value;
use swarm_core::{File, UserMessage, hooks};

use crate::support::*;

fn pdf() -> File {
    // The last three bytes are `4111` in base64.
    File::from_bytes(b"%PDF-1.4 \xE3\x5D\x75").unwrap()
}

/// Lists the cards.
#[tool]
fn cards() -> Value {
    json!({ "4111": ["card 4111"], "5500": 4111, "rate": 0.4111, "count": 2 })
}

/// Fetches the bill.
#[tool]
fn bill() -> File {
    pdf().named("4111.pdf")
}

/// Charges a card.
#[tool]
fn charge() -> Result<(), ToolError> {
    Err(ToolError::new("4111 was declined."))
}

/// Charges a card elsewhere.
#[tool]
fn wire() -> Result<(), ToolError> {
    Err(ToolError::outcome_unknown("4111 was sent"))
}

/// Cancels a card.
#[tool(check = Err::<(), _>(ToolError::new("4111 is not yours.")))]
fn cancel() {}

/// Counts cards.
#[tool]
fn count(numbers: Vec<String>) -> usize {
    numbers.len()
}

agents!(cashier[cards, bill, charge, wire, cancel]);

swarm! {
    Till() {
        agents: [cashier];
        start: cashier;
        flow tally = count;
    }
}

fn till(model: &ScriptedModel) -> Conversation<Till> {
    let mask = |text: &str| text.replace("4111", "[card]").replace("5500", "[card]");
    Till::new(model.model()).hook(hooks::redact(mask)).conversation(())
}

#[tokio::test]
async fn results_and_errors_are_masked_and_keep_their_status() {
    use CallStatus::{Failed, Interrupted, Refused};
    let mut chat = till(&script([calls(["cards", "charge", "cancel", "wire"]), say("Sorry.")]));
    chat.send("Pay.").await.unwrap();
    let cards = r#"{"[card]":["card [card]"],"[card] (2)":"[card]","rate":0.4111,"count":2}"#;
    assert_eq!(results(&chat)[0], cards);
    assert_has!(results(&chat)[1], "[card] was declined.");
    assert_has!(results(&chat)[2], "[card] is not yours.");
    assert_eq!(statuses(&chat), [CallStatus::Ok, Failed, Refused, Interrupted]);
    assert_lacks!(saved(&chat), "4111 ");
}

#[tokio::test]
async fn a_message_and_a_flows_inputs_are_masked() {
    let mut chat = till(&script([]));
    chat.run(Till::tally.with(vec!["card 4111".to_owned()]), "Count 5500 too.").await.unwrap();
    assert_has!(saved(&chat), "card [card]", "Count [card] too.");
    assert_lacks!(saved(&chat), "card 4111", "Count 5500");
}

#[tokio::test]
async fn a_file_keeps_its_content_under_a_masked_name() {
    assert_has!(pdf().url, "4111");
    let mut chat = till(&script([calls(["bill"]), say("Here.")]));
    let mut message = UserMessage::from("Is this mine?");
    message.files.push(pdf().named("4111.pdf"));
    chat.send(message).await.unwrap();
    let files: Vec<_> = chat.history().messages().iter().flat_map(|it| it.attachments()).collect();
    assert_eq!(files, vec![pdf().named("[card].pdf"); 2]);
}

#[tokio::test]
async fn replies_still_come_in_pieces() {
    let mut chat = till(&script([say("One two three.")]));
    let (events, _) = drain(chat.stream("Hello.")).await;
    assert!(events.iter().filter(|it| matches!(it.kind, EventKind::Text(_))).count() > 1);
}
