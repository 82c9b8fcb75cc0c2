//! Edges to flows.

use crate::support::*;

/// Looks a fact up.
#[tool]
async fn look(fact: String) -> String {
    fact
}

/// Prices a part.
#[agent(output = u32)]
fn pricer(part: String, #[param(default = 1)] count: u32) -> String {
    format!("Price {count} of {part}.")
}

agents!(desk[look], helper, finisher);

swarm! {
    Shop(ctx: bool) {
        agents: [desk, helper, finisher, pricer];
        start: desk;
        desk -> recent;
        desk -> whole with history;
        desk -> blind with nothing;
        desk -> price if *ctx;
        desk -> confirm;
        flow recent = helper;
        flow whole = helper;
        flow blind = helper;
        flow price = pricer;
        flow confirm = helper -> user -> finisher;
    }
}

#[tokio::test]
async fn a_nested_chat_carries_the_recent_part_everything_or_nothing() {
    let all = ["OLD ASK", "OLD FACT", "NEW ASK", "NEW FACT", "SAME REPLY", "THE NOTE"];
    for (flow, expected) in [("recent", &all[2..]), ("whole", &all[..]), ("blind", &all[5..])] {
        let find = |fact| call("look", json!({ "fact": fact }));
        let model = script([
            find("OLD FACT"),
            say("Noted."),
            find("NEW FACT"),
            find("SAME REPLY").and_call(flow, json!({ "note": "THE NOTE" })),
            say("Helped."),
            say("Done."),
        ]);
        let mut chat = Shop::new(model.model()).conversation(true);
        chat.send("OLD ASK").await.unwrap();
        chat.send("NEW ASK").await.unwrap();

        let seen = shown(&model.requests()[4]);
        assert_eq!(
            all.into_iter().filter(|part| seen.contains(part)).collect::<Vec<_>>(),
            expected
        );
        assert_eq!(results(&chat).last(), Some(&"Helped."));
        assert!(transfers(&chat).is_empty());
    }
}

#[tokio::test]
async fn the_first_steps_parameters_are_the_schema_and_the_edge_is_guarded() {
    let ask = || call("price", json!({ "part": "bell" }));
    let answer = Reply::answer(json!({ "answer": 12 }));
    let model = script([ask(), say("No."), calls(["price"]), ask(), answer, say("Twelve.")]);
    let mut chat = Shop::new(model.model()).conversation(false);
    chat.send("A bell?").await.unwrap();
    *chat.context_mut() = true;
    let turn = chat.send("Now?").await.unwrap();

    assert_eq!(statuses(&chat), [CallStatus::Refused, CallStatus::Invalid, CallStatus::Ok]);
    assert_eq!((results(&chat)[2], turn.text()), ("12", "Twelve."));
    let requests = model.requests();
    assert!(!requests[0].tool_names().contains(&"price"));
    assert_eq!(requests[2].tools[4].parameters()["required"], json!(["part"]));
    assert_eq!(requests[2].tools[4].description(), "Prices a part.");
    assert_eq!(requests[4].instructions, "Price 1 of bell.");
}

#[tokio::test]
async fn a_failure_returns_to_the_caller_who_continues() {
    let model = script([calls(["recent"])]).then_error(outage()).then(say("It failed."));
    let mut chat = Shop::new(model.model()).conversation(true);
    let (events, error) = drain(chat.stream("Help.")).await;
    assert!(error.is_none());
    assert_eq!(statuses(&chat), [CallStatus::Failed]);
    assert_has!(results(&chat)[0], "`helper` failed");
    assert_has!(format!("{events:?}"), "the server is down");
}

#[tokio::test]
async fn a_user_step_inside_a_nested_chat_takes_the_next_message() {
    let model = script([calls(["confirm"]), say("Sure?"), say("Ordered."), say("All set.")]);
    let mut chat = Shop::new(model.model()).conversation(true);
    let turn = chat.send("Order it.").await.unwrap();
    assert_eq!((turn.outcome(), turn.agent(), turn.text()), (Outcome::Paused, "helper", "Sure?"));

    let (events, _) = drain(chat.stream("Yes.")).await;
    assert_has!(shown(&model.requests()[2]), "[user]\nYes.");
    let texts = events.iter().filter(|event| matches!(event.kind, EventKind::Text(_)));
    assert!(texts.clone().count() > 2);
    assert!(texts.into_iter().all(|event| event.in_flow() == (event.agent() == "finisher")));
}

#[tokio::test(start_paused = true)]
async fn a_new_message_closes_a_cancelled_nested_chat() {
    let model = Paced::new(|request| match (&*request.agent, request.messages.len()) {
        ("desk", 1) => (0, Ok(calls(["recent", "blind"]))),
        _ => (100, Ok(say("Fine."))),
    });
    let mut chat = Shop::new(model.model()).conversation(true);
    cancel_after(50, chat.send("Help.")).await;
    chat.send("Never mind.").await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Interrupted, CallStatus::NotRun]);
    assert_eq!(model.requests_of("helper").len(), 1);
}
