//! `repeat`, and `user` steps.

use crate::support::*;

#[data]
struct Review {
    approved: bool,
}

/// Reviews a draft.
#[agent(output = Review)]
fn critic(draft: String) -> String {
    format!("Review {draft}.")
}

agents!(writer, printer);

swarm! {
    Press(ctx: bool) {
        agents: [writer, critic, printer];
        flow refine = writer -> critic repeat 3 until critic.approved || *ctx yield writer;
        flow drill = writer repeat 2;
        flow interview = writer -> user repeat 20 until user == "fine";
        flow proof = writer -> user -> printer;
    }
}

fn verdict(approved: bool) -> Reply {
    Reply::answer(json!({ "approved": approved }))
}

#[tokio::test]
async fn rounds_go_on_until_the_condition_holds_and_see_the_earlier_ones() {
    let model =
        script([say("v1"), verdict(false), say("v2"), verdict(true), say("v1"), verdict(false)]);
    let swarm = Press::new(model.model());
    let run = swarm.conversation(false).run(Press::refine, "Write.").await.unwrap();
    assert_eq!((run.result().unwrap().as_str(), run.outputs().len()), ("v2", 4));
    assert_eq!(run.outputs_by_step()["writer"], "v2");
    for request in &model.requests()[2..4] {
        assert_has!(shown(request), "Write.", "[writer, round 1]\nv1", r#"{"approved":false}"#);
    }
    assert_eq!(swarm.conversation(true).run(Press::refine, "Write.").await.unwrap().text(), "v1");
}

#[tokio::test]
async fn running_out_of_rounds_is_an_error_that_keeps_the_last() {
    let model = script(["v1", "v2", "v3"].into_iter().flat_map(|text| [say(text), verdict(false)]));
    let mut chat = Press::new(model.model()).conversation(false);
    let error = chat.run(Press::refine, "Write.").await.unwrap_err();
    assert_kind!(error, ErrorKind::RoundsExhausted { rounds: 3, last } if last == "v3");
    assert_eq!(error.turn().unwrap().outputs_by_step()["writer"], "v3");
}

#[tokio::test]
async fn without_until_every_round_runs() {
    let model = script([say("v1"), say("v2")]);
    let run = Press::new(model.model()).conversation(false).run(Press::drill, "Go.").await.unwrap();
    assert_eq!(run.result().unwrap(), "v2");
}

#[tokio::test]
async fn a_typed_step_that_only_chats_fails_after_two_reminders() {
    let model = script(["v1", "Nice.", "Very nice.", "Lovely."].map(say));
    let mut chat = Press::new(model.model()).conversation(false);
    let error = chat.run(Press::refine, "Write.").await.unwrap_err();
    assert_kind!(error, ErrorKind::InvalidOutput { agent, .. } if agent == "critic");
}

#[tokio::test]
async fn a_user_step_pauses_and_takes_the_next_message() {
    let model = script([say("Is this right?"), say("Printed.")]);
    let swarm = Press::new(model.model());
    let mut chat = swarm.conversation(false);
    let run = chat.run(Press::proof, "A poster.").await.unwrap();
    assert_eq!((run.outcome(), run.text()), (Outcome::Paused, "Is this right?"));
    assert_kind!(run.into_result().unwrap_err(), ErrorKind::Unfinished);

    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Paused);
    assert!(chat.state().awaits_user());
    assert_eq!(chat.send("In red.").await.unwrap().text(), "Printed.");
    assert_has!(shown(&model.requests()[1]), "A poster.", "[user]\nIn red.");
}

#[tokio::test]
async fn the_transcript_keeps_its_order_across_pauses() {
    let model = script((0..12).map(|round| say(&format!("draft {round}"))));
    let mut chat = Press::new(model.model()).conversation(false);
    chat.run(Press::interview, "Write.").await.unwrap();
    for _ in 0..11 {
        chat.send("again").await.unwrap();
    }
    let turn = chat.send("fine").await.unwrap();
    let said = turn.transcript().into_iter().map(|message| &*message.text);
    let said: Vec<_> = said.filter(|text| !text.starts_with('[')).collect();
    let rounds = (0..12).map(|n| format!("draft {n}|{}", if n < 11 { "again" } else { "fine" }));
    assert_eq!(said.join("|"), format!("Write.|{}|fine", rounds.collect::<Vec<_>>().join("|")));
}

#[tokio::test]
async fn a_new_run_abandons_a_waiting_one() {
    let model = script(["Is this right?", "v1", "v2"].map(say));
    let mut chat = Press::new(model.model()).conversation(false);
    chat.run(Press::proof, "A poster.").await.unwrap();
    let run = chat.run(Press::drill, "A flyer.").await.unwrap();
    assert_eq!((run.text(), run.outputs().len()), ("v2", 2));
    assert!(!chat.state().awaits_user() && !chat.state().is_open());
}
