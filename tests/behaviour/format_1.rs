//! States that version 0.1.0 saved in the middle of its work. Neither they nor this swarm are edited.

use std::collections::HashSet;

use swarm_core::history::CallKind;

use crate::support::*;

/// Lists the orders.
#[tool]
async fn list() -> Vec<String> {
    vec!["A-1".into(), "B-2".into(), "C-3".into()]
}

/// Ships one.
#[tool(approval = order != "A-1")]
async fn ship(order: String, key: &CallKey, log: &Log) -> String {
    log.push(format!("{order} {key}"));
    sleep(100).await;
    order
}

agents!(desk, depot, writer, critic);

swarm! {
    Office(ctx: (), log: Log) {
        agents: [desk, depot, writer, critic];
        start: desk;
        desk -> depot;
        depot -> stock;
        depot -> dispatch;
        flow stock = list;
        flow dispatch = list -> each ship;
        flow draft = writer -> critic repeat 2;
        flow review = draft -> user repeat 3;
    }
}

fn resume(model: &ScriptedModel, log: &Log, saved: &str) -> Conversation<Office> {
    Office::new(model.model(), log.clone()).resume(serde_json::from_str(saved).unwrap()).unwrap()
}

/// It was dropped while `A-1` shipped. `B-2` was then approved, and `C-3` was not decided.
#[tokio::test(start_paused = true)]
async fn tool_steps_keep_their_keys_and_decisions_and_gain_ids() {
    let (model, log) = (script([say("Shipped.")]), Log::default());
    let mut chat = resume(&model, &log, include_str!("fixtures/format-1/each.json"));
    let [waiting] = &chat.pending()[..] else { panic!("{:?}", chat.pending()) };
    assert_eq!(waiting.arguments()["order"], "C-3");
    chat.reject(waiting.id(), "no stock").unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(log.entries()[0], "A-1 01a2cabf-0122-75b5-8ab8-5e330dc670b6-0");
    assert_eq!(log.entries().iter().map(|entry| &entry[..3]).collect::<Vec<_>>(), ["A-1", "B-2"]);

    let calls: Vec<_> = chat.history().calls().collect();
    let kinds: Vec<_> = calls.iter().map(|call| call.kind).collect();
    assert_eq!(kinds, [CallKind::Handoff, CallKind::Flow, CallKind::Flow]);
    assert_eq!(calls[0].note.as_deref(), Some("three orders"));
    let steps = chat.state().steps();
    let roots: Vec<_> = steps.iter().filter_map(|step| step.call_id.as_ref()).collect();
    assert_eq!(roots, [&calls[1].id, &calls[2].id]);
    for step in steps.iter().filter(|step| step.call_id.is_none()) {
        assert!(steps.iter().any(|parent| Some(parent.id) == step.parent), "{}", step.path);
    }
    let in_steps = steps.iter().flat_map(|step| &step.messages).flat_map(|message| &message.calls);
    assert_eq!(in_steps.chain(calls).map(|call| &call.id).collect::<HashSet<_>>().len(), 8);
}

/// It was dropped in the second round of `draft`, in the second round of `review`.
#[tokio::test(start_paused = true)]
async fn a_step_in_nested_rounds_is_told_what_it_would_have_been() {
    let model = script([say("c4")]);
    let mut chat = resume(&model, &Log::default(), include_str!("fixtures/format-1/rounds.json"));
    assert_eq!(chat.proceed().await.unwrap().text(), "c4");
    let told = "Write.\n[draft, round 1]\nc2\n\n[user, round 1]\nAgain.\n\n\
                [writer, round 1]\nw3\n\n[critic, round 1]\nc3\n\n[writer]\nw4";
    assert_eq!(shown(&model.requests()[0]), told);
    assert!(chat.state().awaits_user());
}
