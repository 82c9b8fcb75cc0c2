//! Every loop ends, with a typed error or an escalation, and the conversation goes on.

use crate::support::*;

/// Checks the stock.
#[tool]
async fn stock(#[param(default = 2)] bytes: usize) -> String {
    "x".repeat(bytes)
}

agents!(desk[stock], repairs, boss, checker[stock], ping, pong);

swarm! {
    Shop() {
        agents: [desk, repairs, checker];
        start: desk;
        peers: [desk, repairs];
        desk -> check;
        flow check = checker;
    }
}

swarm! {
    Managed() {
        agents: [desk, repairs, boss];
        start: desk;
        escalate: boss;
        peers: [desk, repairs];
        boss -> desk;
    }
}

swarm! {
    Rally() {
        agents: [ping, pong];
        start: ping;
        ping => pong if !history.messages().is_empty();
        pong => ping if history.last_user_text() == "loop";
    }
}

/// Takes any handoff that it is offered.
fn restless() -> Model {
    Model::from_fn(|request| {
        let handoff = request.tool_names().into_iter().find(|name| name.starts_with("transfer"));
        Ok(handoff.map_or_else(|| say("I will settle it."), |name| calls([name])))
    })
}

fn endless() -> Model {
    Model::from_fn(|_| Ok(calls(["stock"]).with_usage(90, 10)))
}

#[tokio::test]
async fn ping_pong_ends_with_its_path_and_a_person_can_step_in() {
    let mut chat = Shop::new(restless()).conversation(());
    let error = chat.send("Help.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Limit { limit: Limit::Handoffs(8), path } if path.len() == 9);
    assert_has!(error, "desk -> repairs -> desk", "max_handoffs");
    assert_eq!(statuses(&chat).last(), Some(&CallStatus::Refused));

    chat.append_reply("Sam", "I will take this.").await.unwrap();
    chat.append_message("Thank you, Sam.").await.unwrap();
    let model = script([to("repairs"), to("desk"), say("Back again.")]);
    let mut chat = Shop::new(model.model()).resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.send("One more thing.").await.unwrap().text(), "Back again.");
    let seen = &model.requests()[0].messages;
    assert!(seen.iter().any(|message| message.role == Role::Person && message.author == "Sam"));
}

#[tokio::test]
async fn the_escalate_agent_takes_over_once_a_turn_with_handoffs_hidden() {
    let model =
        script([to("repairs"), to("desk"), to("desk"), say("Mine."), to("desk"), say("Hi.")]);
    let mut chat = Managed::new(model.model()).max_handoffs(1).conversation(());
    let turn = chat.send("Help.").await.unwrap();
    assert_eq!((turn.outcome(), turn.agent()), (Outcome::Escalated, "boss"));
    assert_eq!(transfers(&chat), ["desk>repairs handoff", "repairs>boss escalation"]);

    assert_eq!(chat.send("Thanks.").await.unwrap().outcome(), Outcome::Answered);
    assert_eq!(offers(&model)[2..5], ["boss:", "boss:", "boss: >desk"]);
}

#[tokio::test]
async fn handoffs_can_be_capped_for_the_whole_conversation() {
    let model = script([to("repairs"), say("1"), to("desk"), say("2"), to("repairs"), say("3")]);
    let mut chat = Managed::new(model.model()).max_conversation_handoffs(2).conversation(());
    for speaker in ["repairs", "desk", "boss"] {
        assert_eq!(chat.send("Next.").await.unwrap().agent(), speaker);
    }
}

#[tokio::test]
async fn a_loop_made_by_code_ends_without_a_request() {
    let model = script([say("Free.")]);
    let mut chat = Rally::new(model.model()).conversation(());
    let error = chat.send("loop").await.unwrap_err();
    assert_kind!(error, ErrorKind::Limit { limit: Limit::Transfers(64), .. });
    assert_eq!(chat.history().transfers().len(), 64);
    assert_eq!(chat.send("stop").await.unwrap().agent(), "pong");
}

#[tokio::test]
async fn endless_calls_stop_with_all_that_was_done() {
    let mut chat = Shop::new(endless()).conversation(());
    let error = chat.send("Count.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Limit { limit: Limit::Requests(50), .. });
    let turn = error.turn().unwrap();
    assert_eq!((turn.messages().len(), turn.usage().total_tokens()), (50, 5000));

    chat.proceed().await.unwrap_err();
    assert_eq!(results(&chat), ["xx"; 100]);
}

#[tokio::test]
async fn a_step_has_requests_of_its_own() {
    let model = script([calls(["check"]), say("The check failed.")]);
    let swarm = Shop::new(model.model()).model_for::<checker>(endless()).max_requests(2);
    let mut chat = swarm.conversation(());
    let turn = chat.send("Check.").await.unwrap();
    assert_eq!(turn.usage_by_agent()["checker"].requests, 50);
    assert_has!(results(&chat)[0], "`checker`", "limit");
}

#[tokio::test]
async fn budgets_count_nested_work_and_keep_partial_results() {
    let swarm = || {
        let desk_model = Model::from_fn(|_| Ok(calls(["check"]).with_usage(90, 10)));
        Shop::new(desk_model).model_for::<checker>(endless())
    };
    for (swarm, expected) in [
        (swarm().max_tokens(300), Limit::Tokens(300)),
        (swarm().max_conversation_tokens(300), Limit::ConversationTokens(300)),
        (swarm().max_conversation_requests(3), Limit::ConversationRequests(3)),
    ] {
        let mut chat = swarm.conversation(());
        let error = chat.send("Check.").await.unwrap_err();
        assert_kind!(error, ErrorKind::Limit { limit, .. } if *limit == expected);
        assert_eq!(error.turn().unwrap().usage().requests, 3);

        chat.send("Again.").await.unwrap_err();
        assert_eq!(chat.usage().requests, if expected == Limit::Tokens(300) { 6 } else { 3 });
    }
}

#[tokio::test]
async fn a_reply_with_too_many_calls_runs_none_of_them() {
    let model = script([calls(["stock"; 257]), calls(["stock"; 256]), say("Done.")]);
    let mut chat = Shop::new(model.model()).conversation(());
    let error = chat.send("Count.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Model(error) if error.kind() == ModelErrorKind::TooLarge);
    chat.proceed().await.unwrap();
    assert_eq!(results(&chat).len(), 256);
}

#[tokio::test]
async fn a_result_over_the_limit_is_an_error_that_says_so() {
    let sized = |bytes: usize| call("stock", json!({ "bytes": bytes }));
    let model = script([sized(1 << 20), sized((1 << 20) + 1), say("Done.")]);
    let mut chat = Shop::new(model.model()).conversation(());
    chat.send("Count.").await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Ok, CallStatus::TooLarge]);
    assert_has!(results(&chat)[1], "1048577", "1048576");
}
