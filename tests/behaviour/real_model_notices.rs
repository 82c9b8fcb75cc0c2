//! The wording of notices and handovers, on a real model.

use crate::real_model::real_model;
use crate::support::*;

/// Greets travellers.
#[agent]
fn desk() -> &'static str {
    "You are an airline's help desk. Be brief."
}

/// Knows about luggage.
#[agent]
fn luggage() -> &'static str {
    "You answer questions about luggage. A bag may weigh 23 kg. Be brief."
}

/// Writes letters.
#[agent]
fn writer() -> &'static str {
    "Write one sentence to the traveller, naming the flight."
}

swarm! {
    Airline() {
        agents: [desk, luggage, writer];
        start: desk;
        desk -> luggage;
        desk -> letter;
        flow letter = writer;
    }
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_chosen_agent_answers_what_is_open() {
    let mut chat = Airline::new(real_model()).conversation(());
    chat.append_message("Can I have a window seat? And how heavy may my bag be?").await.unwrap();
    chat.append_reply("Kim", "You have seat 14A, by the window.").await.unwrap();
    assert_has!(chat.hand_to("luggage").await.unwrap().text(), "23");
}

#[tokio::test]
#[ignore = "needs Ollama on 127.0.0.1:11434, with the model that SWARM_OLLAMA_MODEL names"]
async fn a_flow_reads_the_notice_in_its_task() {
    let desk_model = script([calls(["letter"]), say("Sent.")]).model();
    let mut chat = Airline::new(real_model()).model_for::<desk>(desk_model).conversation(());
    chat.notify("Flight LH400 is cancelled.").await.unwrap();
    assert_has!(results(&chat)[0], "LH400");
}
