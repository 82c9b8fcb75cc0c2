//! The wording of `docs/reference/prompts.md`, on a real model and on fresh messages.

use swarm_core::Declaration;
use swarm_core::models::{Api, Endpoint};

use crate::support::*;

/// Look up where an order is.
#[tool]
fn track_order(order: &str) -> String {
    format!("Order {order} arrives on Friday.")
}

/// Look up a student's grade in a course.
#[tool]
fn get_grade(course: &str) -> String {
    format!("The grade in {course} is 87.")
}

/// Greets customers.
#[agent]
fn shop_desk() -> &'static str {
    "You are the front desk of a bicycle shop. Be brief."
}

/// Tracks orders and deliveries.
#[agent(tools = [track_order])]
fn orders() -> &'static str {
    "You track orders for a bicycle shop. Be brief."
}

/// Handles invoices and refunds.
#[agent]
fn billing() -> &'static str {
    "You handle invoices."
}

/// Greets students.
#[agent]
fn campus_desk() -> &'static str {
    "You are the help desk of a university. Be brief."
}

/// Knows grades and exam results.
#[agent(tools = [get_grade])]
fn exams() -> &'static str {
    "You look up grades for students. Be brief."
}

/// Looks after student rooms.
#[agent]
fn housing() -> &'static str {
    "You look after rooms."
}

swarm! {
    Shop() {
        agents: [shop_desk, orders, billing];
        start: shop_desk;
        shop_desk -> orders;
        shop_desk -> billing when "money is involved";
    }
}

swarm! {
    Campus() {
        agents: [campus_desk, exams, housing];
        start: campus_desk;
        campus_desk -> exams;
        campus_desk -> housing when "the student asks about their room";
    }
}

pub fn real_model() -> Model {
    let name = std::env::var("SWARM_OLLAMA_MODEL").expect("set SWARM_OLLAMA_MODEL");
    let endpoint = Endpoint::new(Api::Ollama).base_url("http://127.0.0.1:11434");
    let model = endpoint.model(&name).unwrap().temperature(0.0).max_output_tokens(60);
    model.body_field("keep_alive", "30s")
}

/// Sends each message in a new conversation, and counts the turns whose transcript has its text.
async fn score<S: Declaration>(
    start: impl Fn() -> Conversation<S>,
    cases: &[(&str, &str)],
) -> usize {
    let mut right = 0;
    for (message, expected) in cases {
        let mut chat = start();
        let answer = match chat.send(*message).await {
            Ok(turn) => format!("{}: {}", turn.agent(), turn.text()),
            Err(error) => format!("failed ({error})"),
        };
        let calls = chat.history().calls().map(|call| format!("{} {}", call.name, call.arguments));
        let is_right = answer.contains(expected);
        println!("{is_right:5} {message} -> {:?} -> {answer:?}", calls.collect::<Vec<_>>());
        right += usize::from(is_right);
    }
    right
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_desk_hands_off() {
    let receiver = || Model::from_fn(|_| Ok(say("Here.")));
    let shop = Shop::new(receiver()).model_for::<shop_desk>(real_model());
    let campus = Campus::new(receiver()).model_for::<campus_desk>(real_model());
    let customers = [
        ("When does order K-8 arrive?", "orders:"),
        ("I want a refund for invoice 312.", "billing:"),
        ("Track D-55 for me, please.", "orders:"),
        ("Good morning!", "shop_desk:"),
    ];
    let students = [
        ("What did I get in MATH101?", "exams:"),
        ("The heating in my room 12 is broken.", "housing:"),
        ("Show my result for BIO220.", "exams:"),
        ("Hi there.", "campus_desk:"),
    ];
    let right = score(|| shop.conversation(()), &customers).await
        + score(|| campus.conversation(()), &students).await;
    assert!(right > 4, "{right} of 8");
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_receiver_calls_its_tool_and_answers() {
    let desk = |name: &'static str| {
        let note = serde_json::json!({ "note": "Please look into this." });
        Model::from_fn(move |_| Ok(call(name, note.clone())))
    };
    let shop = Shop::new(real_model()).model_for::<shop_desk>(desk("transfer_to_orders"));
    let campus = Campus::new(real_model()).model_for::<campus_desk>(desk("transfer_to_exams"));
    let customers =
        ["When does order K-8 arrive?", "Track D-55 for me, please.", "Any news of F-3?"];
    let students =
        ["What did I get in MATH101?", "Show my result for BIO220.", "How was my ART5 exam?"];
    let right = score(|| shop.conversation(()), &customers.map(|it| (it, "Friday"))).await
        + score(|| campus.conversation(()), &students.map(|it| (it, "87"))).await;
    assert!(right > 3, "{right} of 6");
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn one_turn_holds_a_handoff_a_call_and_the_answer() {
    let shop = Shop::new(real_model());
    assert_eq!(score(|| shop.conversation(()), &[("Where is order M-21?", "Friday")]).await, 1);
}
