//! A reply that ends an agent's part: what becomes of its other calls, and who is next.

use crate::support::*;

/// Signs out.
#[tool]
async fn sign_out(ctx: &mut bool) {
    *ctx = false;
}

/// Leaves a trace, slowly.
#[tool(concurrent)]
async fn note(text: String, log: &Log) {
    log.push(text);
    sleep(100).await;
}

/// Ends the conversation.
#[tool(concurrent)]
async fn leave() -> Goto {
    Goto::end("Bye.")
}

/// Stays.
#[tool]
async fn linger() -> Goto {
    Goto::stay("Still here.")
}

/// Leaves a trace.
#[tool]
async fn file(log: &Log) {
    log.push("filed");
}

/// Rates the visit.
#[agent(output = u8, tools = [sign_out, note])]
fn rater() -> &'static str {
    "Rate."
}

agents!(desk[note, leave, linger, file], clerk);

swarm! {
    Shop(ctx: bool, log: Log) {
        agents: [desk, clerk, rater];
        start: desk;
        desk -> clerk;
        desk -> rater;
        default then desk;
        rater then stay;
        rater requires *ctx;
    }
}

swarm! {
    Closing(ctx: bool, log: Log) { agents: [desk, rater]; start: desk; desk -> rater; rater then end; }
}

const RATING: &str = r#"final_answer {"answer":5}"#;
const NOTE: &str = r#"note {"text":"noted"}"#;

fn shop(model: &ScriptedModel) -> (Conversation<Shop>, Log) {
    let log = Log::default();
    (Shop::new(model.model(), log.clone()).conversation(true), log)
}

#[tokio::test(start_paused = true)]
async fn an_ending_lets_started_calls_finish_and_starts_no_other() {
    let (mut chat, log) = shop(&script([calls(["leave", NOTE, "file"])]));
    assert_eq!(chat.send("Bye.").await.unwrap().outcome(), Outcome::Ended);
    assert_eq!(statuses(&chat), [CallStatus::Ok, CallStatus::Ok, CallStatus::NotRun]);
    assert_eq!(log.entries(), ["noted"]);
}

#[tokio::test(start_paused = true)]
async fn a_handoff_that_is_passed_over_is_told_why() {
    let (mut chat, _) = shop(&script([calls(["transfer_to_clerk", "linger"]), say("Hi.")]));
    chat.send("Hi.").await.unwrap();
    assert_has!(results(&chat)[0], "a tool chose who goes next");

    let (mut chat, _) = shop(&script([calls(["transfer_to_clerk", NOTE]), say("Hi.")]));
    cancel_after(50, chat.send("Hi.")).await;
    chat.send("Never mind.").await.unwrap();
    assert_has!(results(&chat)[0], "the conversation moved on");
}

#[tokio::test]
async fn the_agent_that_all_return_to_answers_the_user() {
    let model = script([to("clerk"), say("Done."), say("Anything else?")]);
    assert_eq!(shop(&model).0.send("Hi.").await.unwrap().text(), "Anything else?");
    assert_eq!(speakers(&model), "desk clerk desk");
}

#[tokio::test]
async fn an_agent_cannot_answer_once_its_requires_has_lapsed() {
    let (mut chat, _) = shop(&script([to("rater"), calls(["sign_out", RATING]), say("Bye.")]));
    assert_eq!(chat.send("Hi.").await.unwrap().agent(), "desk");
    assert_eq!(statuses(&chat).last(), Some(&CallStatus::Refused));
}

#[tokio::test]
async fn then_stay_means_the_user_once_requires_has_lapsed() {
    let (mut chat, _) = shop(&script([to("rater"), calls([RATING, "sign_out"])]));
    assert_eq!(chat.send("Hi.").await.unwrap().output::<u8>().unwrap(), 5);
}

#[tokio::test(start_paused = true)]
async fn an_answer_beside_a_call_that_was_cut_short_does_not_end_the_conversation() {
    let model = script([to("rater"), calls([RATING, NOTE]), say("Yes?")]).model();
    let mut chat = Closing::new(model, Log::default()).conversation(true);
    cancel_after(50, chat.send("Hi.")).await;
    assert_eq!(chat.send("Hello?").await.unwrap().agent(), "rater");
    assert_eq!(statuses(&chat)[1..], [CallStatus::NotRun, CallStatus::Interrupted]);
}
