//! What the history and a turn record of each reply, call and step.

use std::collections::BTreeMap;

use swarm_core::history::ProviderState;
use swarm_core::hooks::{self, Refusal};

use crate::support::*;

type Stock = BTreeMap<String, u32>;

/// Sets the stock of an item, and forgets one that has run out.
#[tool]
async fn set(item: String, count: u32, ctx: &mut Stock) {
    ctx.insert(item, count);
    ctx.retain(|_, count| *count > 0);
}

/// Counts up.
#[tool]
async fn add(amount: u32, ctx: &mut u32) {
    *ctx += amount;
}

/// Ends the conversation.
#[tool]
async fn leave() -> Goto {
    Goto::end("Bye.")
}

agents!(desk[set], clerk[leave], drafter, counter[add]);

swarm! {
    Shop(ctx: Stock) {
        agents: [desk, clerk, drafter];
        start: desk;
        desk -> clerk;
        desk -> draft;
        flow draft = drafter repeat 2;
    }
}

swarm! { Till(ctx: u32) { agents: [counter]; start: counter; } }

fn shop(model: &ScriptedModel) -> Conversation<Shop> {
    Shop::new(model.model()).record_changes(true).conversation(Stock::from([("bell".into(), 1)]))
}

/// For each call, its changes as `[path, before, after]`.
fn changes(history: &History) -> serde_json::Value {
    let by_call = history.calls().map(|call| {
        call.changes.iter().map(|it| json!([it.path, it.before, it.after])).collect::<Vec<_>>()
    });
    by_call.collect()
}

#[tokio::test]
async fn a_reply_keeps_its_cost_its_time_and_what_its_provider_needs_back() {
    let state = ProviderState { origin: "vendor".into(), data: "signature".into() };
    let mut reply = say("Hello.").with_usage(7, 3);
    reply.provider_state = Some(state.clone());
    let turn = shop(&script([reply])).send("Hi.").await.unwrap();
    let message = &turn.messages()[0];
    assert_eq!(message.usage.total_tokens(), 10);
    assert_eq!(message.provider_state.as_deref(), Some(&state));
    assert!(message.asked.is_some_and(|asked| asked <= message.time));
}

#[tokio::test]
async fn a_request_that_was_never_made_has_no_cost_to_report() {
    let refuse = hooks::from_fn(|point, _| match point {
        hooks::Point::Request(_) => Err(Refusal::new("closed")),
        _ => Ok(()),
    });
    let mut chat = Till::new(script([]).model()).hook(refuse).conversation(0);
    let (events, error) = drain(chat.stream("Hi.")).await;
    assert_kind!(error.unwrap(), ErrorKind::Refused(_));
    assert!(!events.iter().any(|event| matches!(event.kind, EventKind::Usage(_))));
    assert!(chat.state().usage_by_agent().is_empty());
}

#[tokio::test]
async fn arguments_are_kept_as_written_unless_a_provider_could_refuse_them() {
    let written = [r#"{ "amount": 1 }"#, "{ \"amount\": 1 }\n", "\u{a0}{ \"amount\": 1 }"];
    let reply = written.iter().fold(Reply::default(), |it, text| it.and_raw_call("", "add", *text));
    let mut chat = Till::new(script([reply, say("Three.")]).model()).conversation(0);
    chat.send("Count.").await.unwrap();
    let kept: Vec<_> = chat.history().calls().map(|call| &*call.arguments).collect();
    assert_eq!(kept, [written[0], r#"{"amount":1}"#, r#"{"amount":1}"#]);
}

#[tokio::test]
async fn arguments_that_a_hook_has_spoilt_are_invalid_and_run_nothing() {
    let spoil = hooks::from_fn(|point, _| {
        if let hooks::Point::Call { arguments, .. } = point {
            arguments["amount"] = json!("[redacted]");
        }
        Ok(())
    });
    let model = script([calls([r#"add {"amount":2}"#]), say("I could not.")]);
    let mut chat = Till::new(model.model()).hook(spoil).conversation(0);
    chat.send("Count.").await.unwrap();
    assert_eq!((statuses(&chat), *chat.context()), (vec![CallStatus::Invalid], 0));
}

#[tokio::test]
async fn a_call_lists_what_it_added_changed_and_removed() {
    let count = |item, count| call("set", json!({ "item": item, "count": count }));
    let replies = [count("tyre/28", 4), count("bell", 2), count("bell", 0), say("Done.")];
    let mut chat = shop(&script(replies));
    chat.send("Count.").await.unwrap();
    let expected = json!([[["/tyre~128", null, 4]], [["/bell", 1, 2]], [["/bell", 2, null]]]);
    assert_eq!(changes(chat.history()), expected);
    assert_eq!(chat.state().context_json().unwrap(), json!({ "tyre/28": 4 }));
}

#[tokio::test]
async fn a_call_that_leaves_the_context_as_it_was_lists_no_change() {
    let model = script([calls([r#"add {"amount":0}"#, r#"add {"amount":2}"#]), say("Two.")]);
    let mut chat = Till::new(model.model()).record_changes(true).conversation(0);
    chat.send("Count.").await.unwrap();
    assert_eq!(changes(chat.history()), json!([[], [["", 0, 2]]]));
}

#[tokio::test]
async fn a_turn_holds_its_own_steps_and_transfers_and_the_state_holds_all() {
    let drafting = || [calls(["draft"]), say("First."), say("Second.")];
    let replies = drafting().into_iter().chain([say("Here.")]).chain(drafting());
    let mut chat = shop(&script(replies.chain([to("clerk"), say("Mine.")])));
    chat.send("Draft it.").await.unwrap();
    let turn = chat.send("Again.").await.unwrap();

    let paths: Vec<_> = turn.steps().iter().map(|step| step.path.to_string()).collect();
    assert_eq!(paths, ["desk/draft/drafter#1", "desk/draft/drafter#2", "desk/draft"]);
    assert_eq!(chat.state().steps()[3..], *turn.steps());
    assert_eq!(turn.transfers().iter().map(|it| &*it.to).collect::<Vec<_>>(), ["clerk"]);
}

#[tokio::test]
async fn a_turn_without_an_answer_names_whoever_acted_last() {
    let mut chat = shop(&script([to("clerk"), calls(["leave"]), to("clerk")]).then_error(outage()));
    assert_eq!(chat.send("Bye.").await.unwrap().agent(), "clerk");
    let error = chat.send("Wait.").await.unwrap_err();
    assert_eq!(error.turn().unwrap().agent(), "clerk");
    // `main` prints the `Debug` form.
    assert_eq!(format!("{error:?}"), error.to_string());
}
