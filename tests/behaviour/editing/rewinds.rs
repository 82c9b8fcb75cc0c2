use swarm_core::history::Transfer;
use swarm_core::hooks::{self, Point, Refusal};
use swarm_core::{Command, Handover};
use swarm_tests::mock::MockServer;

use super::*;
use crate::memory_store::{Fault, Memory};

fn to_billing(invoice: u32) -> Reply {
    call("transfer_to_billing", json!({ "invoice": invoice }))
}

#[tokio::test(start_paused = true)]
async fn a_rewind_takes_back_words_and_keeps_deeds() {
    let mut acts = calls(["track", "refund", "nonsense"]);
    acts.text = "Let me see.".into();
    let model = script([say("Hello."), acts, say("All done."), say("Fine.")]);
    let (swarm, mut chat, log) = shop(model.model());
    chat.send("Hi.").await.unwrap();
    chat.send("Refund it.").await.unwrap();
    chat.rewind(id_of(&chat, "Refund it.")).await.unwrap();

    assert_eq!(story(chat.history()), ["Hi.", "Hello.", "<refund>"]);
    assert_eq!((*chat.context(), chat.usage().requests), (1, 3));
    assert_eq!(chat.history().rewinds()[0].messages.len(), 3);
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    let turn = chat.send("Never mind.").await.unwrap();
    assert_eq!(shown(&model.requests()[3]), "Hi.\nHello.\nRefunded.\nNever mind.");
    assert_eq!((turn.messages().len(), turn.closed_calls().count()), (1, 0));
    assert_eq!(log.entries(), ["track", "refund"]);
}

#[tokio::test(start_paused = true)]
async fn regenerate_answers_the_same_message_within_the_same_budget() {
    let model = script([calls(["refund"]), say("One."), say("Two."), say("Three.")]);
    let mut chat = shop(model.model()).0.max_conversation_requests(4).conversation(0);
    assert_has!(chat.regenerate().await.unwrap_err(), "no message");
    chat.send("Refund it.").await.unwrap();
    let id = id_of(&chat, "Refund it.");
    assert_eq!(chat.regenerate().await.unwrap().text(), "Two.");
    let turn = chat.regenerate().await.unwrap();
    assert_eq!((turn.text(), turn.usage().requests, turn.transcript()[0].id), ("Three.", 1, id));
    // With nothing left for another answer, the user keeps the one that they have.
    assert_kind!(chat.regenerate().await.unwrap_err(), ErrorKind::Limit { .. });
    assert_eq!(story(chat.history()), ["Refund it.", "<refund>", "Three."]);
}

#[tokio::test]
async fn a_refused_edit_changes_nothing() {
    let model = script([say("Hello."), calls(["refund", "pay"])]);
    let (_, mut chat, _) = shop(model.model());
    chat.send("Hi.").await.unwrap();
    chat.append_reply("kim", "I am here.").await.unwrap();
    assert_has!(chat.regenerate().await.unwrap_err(), "a person has replied");
    chat.send("Pay.").await.unwrap();
    let before = saved(&chat);
    for id in [id_of(&chat, "Hello."), MessageId::default()] {
        assert_has!(chat.rewind(id).await.unwrap_err(), "no message of the user's");
    }
    assert_eq!(saved(&chat), before);
}

#[tokio::test]
async fn the_agent_its_payload_and_its_senders_go_back() {
    let replies = [to_billing(7), say("Yes?"), to("guard"), say("Goodbye.")];
    let later = [to("expert"), say("Checked."), say("It is paid."), say("Hello.")];
    let model = script(replies.into_iter().chain(later));
    let (swarm, mut chat, _) = shop(model.model());
    chat.send("An invoice.").await.unwrap();
    assert_eq!(chat.send("Is it paid?").await.unwrap().outcome(), Outcome::Ended);

    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.regenerate().await.unwrap().text(), "It is paid.");
    assert_has!(model.requests()[4].instructions, "Invoice 7.");
    assert_has!(model.requests()[6].instructions, "Invoice 7.");
    assert_eq!(transfers(&chat).len(), 3);

    chat.rewind(id_of(&chat, "An invoice.")).await.unwrap();
    assert_eq!((story(chat.history()).len(), transfers(&chat).len()), (0, 0));
    assert_eq!(chat.send("Hi.").await.unwrap().agent(), "desk");
}

#[tokio::test]
async fn a_conversation_that_was_saved_without_routings_finds_its_agent_in_the_transfers() {
    let model = script([to_billing(7), say("Yes?"), to("guard"), say("Goodbye."), say("Yes.")]);
    let (swarm, mut chat, _) = shop(model.model());
    chat.send("An invoice.").await.unwrap();
    chat.send("Is it paid?").await.unwrap();
    let mut state = serde_json::to_value(chat.state()).unwrap();
    state.as_object_mut().unwrap().remove("routings").unwrap();
    let mut chat = swarm.resume(serde_json::from_value(state).unwrap()).unwrap();
    chat.regenerate().await.unwrap();
    assert_has!(model.requests()[4].instructions, "Invoice 7.");
}

/// Sends the customer to billing.
#[tool]
fn bar() -> Goto<(expert,)> {
    expert::goto("Barred.")
}

agents!(door[bar]);
swarm! { Club() { agents: [door, expert]; start: door; } }

#[tokio::test]
async fn a_tools_jump_is_a_deed() {
    let model = script([calls(["bar"]), say("No."), say("Still no.")]);
    let mut chat = Club::new(model.model()).conversation(());
    chat.send("1234").await.unwrap();
    chat.rewind(id_of(&chat, "1234")).await.unwrap();
    assert_eq!(chat.send("4321").await.unwrap().agent(), "expert");
    assert_eq!(transfers(&chat), ["door>expert jump"]);
    assert_eq!(chat.history().transfers()[0].position, 1);
}

#[tokio::test]
async fn the_applications_notices_and_handovers_stay() {
    let model = script(["Hello.", "Sorry.", "Expert here.", "Expert again.", "Yes."].map(say));
    let (_, mut chat, _) = shop(model.model());
    chat.send("Hi.").await.unwrap();
    chat.notify("We close at five.").await.unwrap();
    chat.hand_to("expert").await.unwrap();
    assert_eq!(chat.regenerate().await.unwrap().agent(), "expert");
    chat.rewind(id_of(&chat, "Hi.")).await.unwrap();
    let roles: Vec<Role> = chat.history().messages().iter().map(|it| it.role).collect();
    assert_eq!((roles, transfers(&chat).len()), (vec![Role::Notice; 2], 1));
    assert_eq!(chat.send("Still there?").await.unwrap().agent(), "expert");
}

#[tokio::test]
async fn a_notice_that_stays_is_answered_by_the_agent_to_which_the_rewind_went_back() {
    let model = script([to_billing(7), say("Yes?"), say("Sorry."), say("Desk here.")]);
    let (swarm, mut chat, _) = shop(model.model());
    chat.send("An invoice.").await.unwrap();
    chat.notify("We close at five.").await.unwrap();
    chat.rewind(id_of(&chat, "An invoice.")).await.unwrap();
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.regenerate().await.unwrap().agent(), "desk");

    let model = script([to_billing(7)].into_iter().chain(["Yes?", "No.", "So.", "Hm."].map(say)));
    let (_, mut chat, _) = shop(model.model());
    chat.send("An invoice.").await.unwrap();
    chat.send("Is it paid?").await.unwrap();
    chat.notify("We close at five.").await.unwrap();
    chat.rewind(id_of(&chat, "Is it paid?")).await.unwrap();
    assert_eq!(chat.fork().unwrap().regenerate().await.unwrap().agent(), "billing");
    assert_has!(model.requests()[4].instructions, "Invoice 7.");
}

#[tokio::test]
async fn a_rejection_stays_even_for_a_read_only_tool() {
    let (_, mut chat, _) = shop(script([calls(["peek"]), say("I may not.")]).model());
    let id = chat.send("Look.").await.unwrap().pending()[0].id().to_owned();
    chat.reject(&id, "Private.").unwrap();
    chat.proceed().await.unwrap();
    chat.rewind(id_of(&chat, "Look.")).await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Rejected]);
}

#[tokio::test]
async fn the_outcome_of_a_deferred_call_is_told_again_by_the_same_agent() {
    let model =
        script([calls(["order"]), to_billing(7), say("It waits."), say("One."), say("Two.")]);
    let (_, mut chat, log) = shop(model.model());
    chat.send("Order it.").await.unwrap();
    chat.approve(chat.pending()[0].id()).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(chat.regenerate().await.unwrap().agent(), "billing");
    chat.rewind(id_of(&chat, "Order it.")).await.unwrap();
    assert_eq!((results(&chat), log.entries().len()), (vec!["Ordered."], 1));
}

#[tokio::test]
async fn hooks_hear_of_a_rewind_before_the_model_is_asked_again() {
    let (model, heard) = (script(["One.", "Two."].map(say)), Log::default());
    let log = heard.clone();
    let hook = hooks::from_fn(move |point, _: hooks::At<u32>| match point {
        Point::Rewind(rewind) if rewind.messages[0].text == "Two." => Err(Refusal::new("no")),
        Point::Rewind(rewind) => {
            log.push(&rewind.messages[0].text);
            Ok(())
        }
        Point::Request(_) => {
            log.push("request");
            Ok(())
        }
        _ => Ok(()),
    });
    let mut chat = shop(model.model()).0.hook(hook).conversation(0);
    chat.send("Hi.").await.unwrap();
    chat.regenerate().await.unwrap();
    assert_kind!(chat.regenerate().await.unwrap_err(), ErrorKind::Refused(_));
    assert_eq!(heard.entries(), ["request", "One.", "request"]);
    assert!(chat.state().is_open());
}

#[tokio::test]
async fn a_pending_call_is_withdrawn_and_a_decision_is_kept() {
    let model = script([calls(["pay"]), calls(["pay"]), calls(["pay"]), say("Done.")]);
    let (_, mut chat, log) = shop(model.model());
    let first = chat.send("Pay.").await.unwrap().pending()[0].clone();
    let second = chat.regenerate().await.unwrap().pending()[0].clone();
    assert_kind!(chat.approve(first.id()).unwrap_err(), ErrorKind::NotPending(_));
    assert_eq!(story(chat.history()), ["Pay."]);

    chat.reject(second.id(), "Too much.").unwrap();
    let third = chat.regenerate().await.unwrap().pending()[0].clone();
    assert_eq!(statuses(&chat), [CallStatus::Rejected]);

    chat.approve(third.id()).unwrap();
    assert_has!(chat.regenerate().await.unwrap_err(), "`proceed` first");
    assert_eq!(log.entries(), [""; 0]);
    chat.proceed().await.unwrap();
    assert_eq!(log.entries(), ["pay"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_with_an_unknown_outcome_stays() {
    let model = script([calls(["ship", "refund"])]);
    let (_, mut chat, log) = shop(model.model());
    cancel_after(5, chat.send("Ship it.")).await;
    chat.rewind(id_of(&chat, "Ship it.")).await.unwrap();
    assert_eq!((statuses(&chat), log.entries().len()), (vec![CallStatus::Interrupted], 1));
    assert!(!chat.state().is_open());
}

#[tokio::test(start_paused = true)]
async fn a_read_only_call_runs_again_after_an_interruption() {
    let model = script([calls(["track"]), say("Oslo.")]);
    let (swarm, mut chat, log) = shop(model.model());
    cancel_after(5, chat.send("Where?")).await;
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!((results(&chat), log.entries().len()), (vec!["In Oslo."], 2));
}

#[tokio::test(start_paused = true)]
async fn a_nested_chat_stays_only_if_a_call_in_it_does() {
    let errand = |tool| [calls(["errand"]), calls([tool]), say(tool)];
    let model = script(errand("track").into_iter().chain(errand("refund")).chain([say("Done.")]));
    let (_, mut chat, _) = shop(model.then(say("Again.")).model());
    chat.send("Go.").await.unwrap();
    chat.regenerate().await.unwrap();
    assert_eq!(results(&chat), ["refund"]);
    chat.rewind(id_of(&chat, "Go.")).await.unwrap();

    assert_eq!(story(chat.history()), ["<errand>"]);
    let [clerk, flow] = chat.state().steps() else { panic!("{:?}", chat.state().steps()) };
    assert_eq!(clerk.messages[0].calls[0].result, "Refunded.");
    let call = chat.history().calls().next().unwrap();
    assert_eq!((flow.position, flow.call_id.as_ref()), (0, Some(&call.id)));
}

#[tokio::test(start_paused = true)]
async fn a_flow_is_run_again_only_if_it_has_done_nothing() {
    let model = script([calls(["track"]), say("One."), calls(["refund"]), say("Two.")]);
    let (_, mut chat, log) = shop(model.then(say("Hello.")).model());
    chat.run(Shop::errand, "Go.").await.unwrap();
    assert_eq!(chat.regenerate().await.unwrap().text(), "Two.");
    assert_has!(chat.regenerate().await.unwrap_err(), "`errand`, whose tools would run again");

    chat.rewind(id_of(&chat, "Go.")).await.unwrap();
    chat.send("Hi.").await.unwrap();
    assert_eq!(story(chat.history()), ["<errand>", "Hi.", "Hello."]);
    assert_eq!(results(&chat), ["Two."]);
    assert_eq!(log.entries(), ["track", "refund"]);
}

#[tokio::test(start_paused = true)]
async fn a_flow_that_outlasted_a_rewind_is_not_taken_for_part_of_the_turn_before() {
    let errand = || [calls(["refund"]), say("Ran.")];
    let model = script([say("Hello.")].into_iter().chain(errand()).chain([say("Hi again.")]));
    let (_, mut chat, _) = shop(model.model());
    chat.send("Hi.").await.unwrap();
    chat.run(Shop::errand, "Go.").await.unwrap();
    chat.rewind(id_of(&chat, "Go.")).await.unwrap();
    assert_eq!(chat.regenerate().await.unwrap().text(), "Hi again.");

    let model = script([calls(["refund"]), calls(["pay"])].into_iter().chain(errand()));
    let (_, mut chat, _) = shop(model.model());
    chat.run(Shop::errand, "One.").await.unwrap();
    let mut chat = chat.fork().unwrap();
    chat.run(Shop::errand, "Two.").await.unwrap();
    chat.rewind(id_of(&chat, "Two.")).await.unwrap();
    chat.rewind(id_of(&chat, "One.")).await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Interrupted, CallStatus::Ok]);
    assert!(results(&chat).iter().all(|result| !result.is_empty()));
}

#[tokio::test]
async fn regenerate_does_not_throw_away_the_answer_to_a_user_step() {
    let (_, mut chat, _) = shop(script([say("Thanks.")]).model());
    chat.run(Shop::survey, "Go.").await.unwrap();
    assert_eq!(chat.regenerate().await.unwrap().outcome(), Outcome::Paused);
    chat.send("Five stars.").await.unwrap();
    assert_has!(chat.regenerate().await.unwrap_err(), "`user` step");
}

#[tokio::test]
async fn a_summary_goes_with_the_words_that_it_covers() {
    let model = script(["One.", "GIST A", "Two.", "Again.", "GIST B", "Three."].map(say));
    let (_, mut chat, _) = shop(model.model());
    chat.send("First.").await.unwrap();
    chat.compact(0).await.unwrap();
    chat.send("Secret.").await.unwrap();
    chat.regenerate().await.unwrap();
    assert_has!(shown(&model.requests()[3]), "GIST A");
    chat.compact(0).await.unwrap();
    chat.rewind(id_of(&chat, "Secret.")).await.unwrap();
    chat.send("Second.").await.unwrap();
    assert_eq!(shown(&model.requests()[5]), "First.\nOne.\nSecond.");
}

#[tokio::test]
async fn every_api_accepts_what_a_rewind_leaves() {
    let habits = ["mistral", "deepseek-v4-think", "claude-think"].map(|it| (Api::OpenAiChat, it));
    let models = WIRES.map(|api| (api, "think")).into_iter().chain(habits);
    for (api, name) in models.chain([(Api::Anthropic, "claude-think")]) {
        let mut acts = calls(["track", "refund", "transfer_to_billing {\"invoice\":1}"]);
        acts.text = "TAKEN BACK".into();
        let texts = ["TAKEN BACK", "Two.", "Three."].map(say);
        let server = MockServer::script([say("Hello."), acts].into_iter().chain(texts)).await;
        let (_, mut chat, _) = shop(server.endpoint(api).model(name).unwrap());
        chat.send("Hi.").await.unwrap();
        chat.send("Refund it.").await.unwrap();
        chat.regenerate().await.unwrap();
        chat.rewind(id_of(&chat, "Refund it.")).await.unwrap();
        chat.send("Thanks.").await.unwrap();
        server.finish();
        for request in &server.requests()[3..] {
            assert_has!(request.text, "Refunded.");
            assert_lacks!(request.text, "TAKEN BACK", "Oslo");
        }
        let last = server.last_request().text;
        assert!(last.find("Thanks.").unwrap() < last.find("Refunded.").unwrap(), "{last}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_only_appends_and_gives_the_same_conversation_back() {
    let model = script([to_billing(7), say("Yes?"), calls(["refund"]), say("One."), say("Two.")]);
    let (swarm, store) = (shop(model.model()).0, Memory::default());
    let open = || swarm.open(&store, "id", 0);
    let mut chat = open().await.unwrap();
    chat.send("An invoice.").await.unwrap();
    chat.send("Refund it.").await.unwrap();
    let mut stale = open().await.unwrap();
    chat.regenerate().await.unwrap();
    assert_eq!(saved(&open().await.unwrap()), saved(&chat));
    assert_has!(store.text("id").unwrap(), "One.");

    let before = saved(&stale);
    assert_kind!(
        stale.rewind(id_of(&stale, "An invoice.")).await.unwrap_err(),
        ErrorKind::Conflict
    );
    assert_eq!(saved(&stale), before);

    store.set_fault(Some((1, Fault::LosesItsAnswer)));
    assert_kind!(chat.rewind(id_of(&chat, "Refund it.")).await.unwrap_err(), ErrorKind::Store(_));
    chat.rewind(id_of(&chat, "An invoice.")).await.unwrap();
    assert_eq!(saved(&open().await.unwrap()), saved(&chat));
    assert_eq!(story(chat.history()), ["<refund>"]);
}

#[tokio::test(start_paused = true)]
async fn ten_times_the_regenerations_cost_ten_times_the_bytes() {
    let mut bytes = Vec::new();
    for rounds in [10, 100] {
        let model = script((0..=rounds).flat_map(|_| [calls(["refund"]), say("Done.")]));
        let store = Memory::default();
        let mut chat = shop(model.model()).0.open(&store, "id", 0).await.unwrap();
        chat.send("Refund it.").await.unwrap();
        for _ in 0..rounds {
            chat.regenerate().await.unwrap();
        }
        bytes.push((store.bytes_written(), saved(&chat).len()));
    }
    assert!(bytes[1].0 < 12 * bytes[0].0 && bytes[1].1 < 12 * bytes[0].1, "{bytes:?}");
}

#[tokio::test]
async fn what_came_just_before_the_message_stays() {
    let handoff = call("transfer_to_billing", json!({ "invoice": 7, "note": "Overdue." }));
    let model = script([handoff]).then_error(outage()).then(say("Yes?"));
    let (_, mut chat, _) = shop(model.model());
    chat.send("An invoice.").await.unwrap_err();
    chat.send("Hello?").await.unwrap();
    chat.rewind(id_of(&chat, "Hello?")).await.unwrap();
    assert_eq!(chat.active_agent(), Some("billing"));
    assert_eq!(chat.history().transfers()[0].note.as_deref(), Some("Overdue."));

    let (_, mut chat, _) = shop(script([]).then_error(outage()).then(say("Yes?")).model());
    chat.run(Shop::errand, "Go.").await.unwrap_err();
    chat.send("Hello?").await.unwrap();
    let steps = chat.state().steps().to_vec();
    chat.rewind(id_of(&chat, "Hello?")).await.unwrap();
    assert!(!steps.is_empty() && chat.state().steps() == steps);

    let model = script(["One.", "GIST", "Two.", "Three."].map(say));
    let (_, mut chat, _) = shop(model.model());
    chat.send("First.").await.unwrap();
    chat.compact(0).await.unwrap();
    chat.send("Second.").await.unwrap();
    chat.perform(Command::edit(id_of(&chat, "Second."), "Third.")).await.unwrap();
    assert_has!(shown(&model.requests()[3]), "GIST");
}

#[tokio::test]
async fn a_deed_that_is_no_jump_does_not_keep_the_handoff_behind_it() {
    let (_, mut chat, _) = shop(script([calls(["refund"]), to_billing(7), say("Yes?")]).model());
    chat.send("Refund it.").await.unwrap();
    chat.rewind(id_of(&chat, "Refund it.")).await.unwrap();
    assert_eq!((transfers(&chat).len(), chat.active_agent()), (0, Some("desk")));
}

swarm! {
    Lounge() { agents: [door, expert, guard]; start: door; expert -> guard; guard -> expert; }
}

#[tokio::test]
async fn a_jump_keeps_the_routing_of_its_own_turn_alone_and_none_of_its_notes() {
    let noted = call("transfer_to_guard", json!({ "note": "TAKEN BACK" }));
    let model =
        script([say("Hello."), calls(["bar"]), noted, say("No."), to("expert"), say("No!")]);
    let mut chat = Lounge::new(model.model()).conversation(());
    for text in ["Hi.", "1234", "Please."] {
        chat.send(text).await.unwrap();
    }
    chat.rewind(id_of(&chat, "Hi.")).await.unwrap();
    assert_eq!(transfers(&chat), ["door>expert jump", "expert>guard handoff"]);
    assert_eq!(chat.active_agent(), Some("guard"));
    assert!(chat.history().transfers().iter().all(|transfer| transfer.note.is_none()));
}

#[tokio::test]
async fn the_applications_handover_keeps_its_note() {
    let (_, mut chat, _) = shop(script(["Hello.", "Expert here."].map(say)).model());
    chat.send("Hi.").await.unwrap();
    chat.hand_to(Handover::to("expert").note("A regular.")).await.unwrap();
    chat.rewind(id_of(&chat, "Hi.")).await.unwrap();
    let [Transfer { note, .. }] = chat.history().transfers() else { panic!() };
    assert_eq!(note.as_deref(), Some("A regular."));
}

swarm! { Errands(ctx: u32, log: Log) { agents: [clerk]; flow errand = clerk; } }

#[tokio::test]
async fn without_a_start_agent_no_message_is_taken_back_to_be_answered() {
    let mut chat = Errands::new(script([]).model(), Log::default()).conversation(0);
    chat.append_message("Hi.").await.unwrap();
    for command in [Command::regenerate(), Command::edit(id_of(&chat, "Hi."), "Hello.")] {
        assert_has!(chat.perform(command).await.unwrap_err(), "no `start` agent");
        assert_eq!(story(chat.history()), ["Hi."]);
    }
}

#[tokio::test]
async fn a_model_cannot_reuse_the_id_of_a_call_after_a_reload_or_a_rewind() {
    let turn = |id| [Reply::default().and_raw_call(id, "refund", "{}"), say("Done.")];
    let ids = ["a", "b", "c", "d"];
    let model = script(ids.iter().chain(&ids).chain(&ids).copied().flat_map(turn));
    let (swarm, mut chat, _) = shop(model.model());
    for round in 0..12 {
        chat.send("Refund it.").await.unwrap();
        match round {
            3 => chat = swarm.resume(reloaded(&chat)).unwrap(),
            7 => chat.rewind(id_of(&chat, "Refund it.")).await.unwrap(),
            _ => {}
        }
    }
    let ids: std::collections::HashSet<_> = chat.history().calls().map(|call| &call.id).collect();
    assert_eq!(ids.len(), 12);
}

#[tokio::test]
async fn a_deferred_call_is_withdrawn_though_another_call_stays() {
    let (_, mut chat, _) = shop(script([calls(["refund", "order"]), say("It waits.")]).model());
    assert_eq!(chat.send("Swap it.").await.unwrap().pending().len(), 1);
    chat.rewind(id_of(&chat, "Swap it.")).await.unwrap();
    assert_eq!((story(chat.history()), chat.pending().len()), (vec!["<refund>".into()], 0));
}
