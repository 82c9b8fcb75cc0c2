//! The conversation goes on while a call waits.

use CallStatus::{Deferred, Interrupted, NotRun, Ok as Ran, Refused, Rejected};

use super::*;

/// A conversation in which a refund waits. `then` is what the model says after "It waits."
async fn waiting(then: impl IntoIterator<Item = Reply>) -> (Fixture, Conversation<Shop>) {
    let (shop, mut chat) = shop([calls([REFUND]), say("It waits.")].into_iter().chain(then));
    let turn = chat.send("Refund me.").await.unwrap();
    assert_eq!((turn.outcome(), turn.text()), (Outcome::Answered, "It waits."));
    assert!(turn.pending()[0].is_deferred() && !chat.state().is_open());
    (shop, chat)
}

#[tokio::test(start_paused = true)]
async fn the_chat_goes_on_and_after_the_decision_the_agent_tells_the_user() {
    let (shop, mut chat) = waiting([calls(["click"]), say("Clicked."), say("It is sent.")]).await;
    let id = pending_id(&chat);
    assert_has!(shown(&shop.model.requests()[1]), "waits for a person's approval");
    assert_kind!(chat.proceed().await.unwrap_err(), ErrorKind::NothingOpen);
    assert_eq!(chat.send("Click.").await.unwrap().pending()[0].id(), id);
    chat.append_reply("kim", "I am looking at it.").await.unwrap();

    let mut chat = shop.swarm.resume(reloaded(&chat)).unwrap();
    chat.decide(&id, Decision::approve().by("kim")).unwrap();
    assert!(chat.state().is_open() && shop.log.entries().is_empty());
    let turn = chat.proceed().await.unwrap();
    assert_eq!((turn.text(), turn.pending()), ("It is sent.", &[][..]));
    let roles: Vec<_> = turn.transcript().iter().map(|message| message.role).collect();
    assert_eq!((roles, turn.usage().requests), (vec![Role::Notice, Role::Agent], 1));
    assert_eq!(shop.log.entries(), ["refund 80 to DE1"]);
    assert_eq!((chat.context().clicks, chat.context().account.refunded), (1, 80));
    assert_eq!(statuses(&chat), [Deferred, Ran, Ran]);
    assert_eq!((&last_call(&chat).id, verdicts(last_call(&chat))), (&id, vec!["approved"]));
    assert_kind!(chat.proceed().await.unwrap_err(), ErrorKind::NothingOpen);
}

#[tokio::test(start_paused = true)]
async fn the_outcome_reaches_the_model_as_quoted_input_even_after_a_compaction() {
    let (_, mut chat) = waiting([say("A refund waits.")]).await;
    chat.compact(0).await.unwrap();
    decide(&mut chat, Decision::reject("Outside the policy."));
    let model = Model::from_fn(|request| {
        let entries = request.entries();
        let Some(swarm_core::models::Entry::User(inputs)) = entries.last() else { panic!() };
        Ok(say(&inputs.last().unwrap().text()))
    });
    let swarm = Shop::new(model, Bank::default(), Log::default());
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    let turn = chat.proceed().await.unwrap();
    assert_has!(turn.text(), "[The application wrote]", "used the tool refund]", "euros: 80");
    assert_has!(turn.text(), "[Its error]\n> Rejected by a person: Outside the policy.");
    assert_eq!(statuses(&chat), [Deferred, Rejected]);
}

#[tokio::test(start_paused = true)]
async fn a_decided_call_runs_before_the_next_message_but_not_for_an_appended_one() {
    let (shop, mut chat) = waiting([say("It is sent.")]).await;
    decide(&mut chat, Decision::approve());
    chat.append_reply("kim", "Approved.").await.unwrap();
    assert!(shop.log.entries().is_empty() && chat.state().is_open());
    let turn = chat.send("Any news?").await.unwrap();
    assert_eq!(turn.closed_calls().next().unwrap().result, "Sent 80.");
    assert!(shown(&shop.model.requests()[2]).ends_with("Sent 80.\nAny news?"));
    assert!(!chat.state().is_open());
}

#[tokio::test(start_paused = true)]
async fn when_a_tool_changes_what_it_reads_the_old_listing_can_no_longer_be_approved() {
    let change = |iban| call("set_iban", json!({ "iban": iban }));
    let (shop, mut chat) = waiting([change("XX8"), change("XX9"), say("Set."), say("Sent.")]).await;
    let shown_to_staff = pending_id(&chat);
    chat.send("Use another account.").await.unwrap();
    assert_kind!(chat.approve(&shown_to_staff).unwrap_err(), ErrorKind::NotPending(_));
    assert_eq!(chat.pending()[0].call_id(), shown_to_staff);
    assert_eq!(chat.preview(&pending_id(&chat)).unwrap().context.unwrap()["iban"], "XX9");
    decide(&mut chat, Decision::approve());
    chat.proceed().await.unwrap();
    assert_eq!(shop.log.entries(), ["refund 80 to XX9"]);
    assert_eq!(verdicts(last_call(&chat)), ["lapsed", "approved"]);
}

#[tokio::test(start_paused = true)]
async fn it_is_not_listed_again_if_its_check_would_now_refuse_it() {
    let (shop, mut chat) = waiting([call("set_iban", json!({ "iban": "XX8" })), say("No.")]).await;
    shop.bank.close();
    assert!(chat.send("Use another account.").await.unwrap().pending().is_empty());
    assert_eq!(statuses(&chat), [Deferred, Ran, Refused]);
    assert_has!(shown(&shop.model.requests()[3]), "The bank is closed.");
}

#[tokio::test(start_paused = true)]
async fn its_old_listing_ends_even_if_the_turn_pauses_before_another_request() {
    let (_, mut chat) = waiting([calls([r#"set_iban {"iban":"XX8"}"#, PAY])]).await;
    let shown_to_staff = pending_id(&chat);
    assert_eq!(chat.send("Use another account.").await.unwrap().pending().len(), 2);
    assert_kind!(chat.approve(&shown_to_staff).unwrap_err(), ErrorKind::NotPending(_));
}

#[tokio::test(start_paused = true)]
async fn of_two_approved_writers_the_second_is_asked_about_again() {
    let second = calls([r#"refund {"euros":70}"#]);
    let (shop, mut chat) = waiting([second, say("Both wait."), say("One."), say("Two.")]).await;
    chat.send("And another.").await.unwrap();
    chat.pending().iter().for_each(|call| chat.approve(call.id()).unwrap());
    chat.proceed().await.unwrap();
    assert_eq!(shop.log.entries(), ["refund 80 to DE1"]);
    decide(&mut chat, Decision::approve());
    chat.proceed().await.unwrap();
    assert_eq!(verdicts(last_call(&chat)), ["approved", "lapsed", "approved"]);
    assert_eq!(chat.context().account.refunded, 150);
}

#[tokio::test(start_paused = true)]
async fn after_a_handoff_it_runs_under_its_own_agents_guard_and_the_active_agent_speaks() {
    for (locked, status) in [(false, Ran), (true, Refused)] {
        let (shop, mut chat) = waiting([to("front"), say("Hello."), say("News.")]).await;
        chat.send("Something else.").await.unwrap();
        chat.context_mut().locked = locked;
        decide(&mut chat, Decision::approve());
        assert_eq!(chat.proceed().await.unwrap().agent(), "front");
        assert_eq!(last_call(&chat).status, status);
        assert_eq!(shop.log.entries().len(), usize::from(!locked));
    }
}

#[tokio::test(start_paused = true)]
async fn it_runs_while_another_call_keeps_the_turn_paused() {
    let (shop, mut chat) = waiting([calls([PAY]), say("Both done.")]).await;
    let refund = pending_id(&chat);
    chat.send("And pay.").await.unwrap();
    chat.approve(&refund).unwrap();
    assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Paused);
    decide(&mut chat, Decision::approve());
    assert_eq!(chat.proceed().await.unwrap().text(), "Both done.");
    assert_eq!(shop.log.entries(), ["refund 80 to DE1", "pay 80"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_is_cut_short_does_not_run_again() {
    let (shop, mut chat) = waiting([say("Unknown.")]).await;
    decide(&mut chat, Decision::approve());
    cancel_after(50, chat.proceed()).await;
    let mut chat = shop.swarm.resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!((shop.log.entries().len(), statuses(&chat)), (1, vec![Deferred, Interrupted]));
}

#[tokio::test(start_paused = true)]
async fn a_model_cannot_list_one_call_twice_or_flood_the_queue() {
    let many: Vec<_> = (100..140).map(|euros| format!(r#"refund {{"euros":{euros}}}"#)).collect();
    let again = calls([r#"refund {"euros":"80"}"#]);
    let (_, mut chat) = waiting([again, calls(many.iter().map(|it| &**it)), say("Many.")]).await;
    chat.send("Again.").await.unwrap();
    assert_eq!((statuses(&chat)[1], last_call(&chat).status), (NotRun, Refused));
    assert_eq!(chat.pending().len(), 32);
}

#[tokio::test(start_paused = true)]
async fn in_a_nested_chat_it_pauses() {
    let (_, mut chat) = shop([calls(["till"]), calls([REFUND])]);
    let turn = chat.send("Refund me.").await.unwrap();
    assert!(turn.outcome() == Outcome::Paused && !turn.pending()[0].is_deferred());
}

#[tokio::test(start_paused = true)]
async fn a_notice_starts_a_turn_while_it_waits() {
    let (_, mut chat) = waiting([say("Your flight is cancelled.")]).await;
    let turn = chat.notify("Flight LH400 is cancelled.").await.unwrap();
    assert_eq!((turn.text(), turn.pending().len()), ("Your flight is cancelled.", 1));
}

#[tokio::test(start_paused = true)]
async fn a_fork_has_no_share_in_it() {
    for is_approved in [false, true] {
        let (shop, mut chat) = waiting([say("Hello.")]).await;
        if is_approved {
            decide(&mut chat, Decision::approve());
        }
        let mut fork = chat.fork().unwrap();
        assert!(!fork.state().is_open() && fork.state().deferred().next().is_none());
        fork.send("Hello?").await.unwrap();
        assert_eq!((shop.log.entries().len(), statuses(&fork)), (0, vec![Deferred, NotRun]));
        assert_eq!(chat.state().deferred().count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rewind_withdraws_it_only_with_the_words_that_made_it_and_never_after_a_decision() {
    for is_approved in [false, true] {
        let (shop, mut chat) = waiting([say("Hello."), say("Yes.")]).await;
        let first = chat.history().messages()[0].id;
        let second = chat.send("Hello?").await.unwrap().transcript()[0].id;
        chat.rewind(second).await.unwrap();
        assert_eq!(chat.pending().len(), 1);
        if is_approved {
            decide(&mut chat, Decision::approve());
        }
        chat.rewind(first).await.unwrap();
        assert!(chat.pending().is_empty() && shop.log.entries().is_empty());
        chat.send("Anything?").await.unwrap();
        assert_eq!(shop.log.entries().len(), usize::from(is_approved));
    }
}

#[tokio::test(start_paused = true)]
async fn another_answer_to_its_outcome_does_not_run_it_again() {
    let (shop, mut chat) = waiting([say("Sent."), say("It is on its way.")]).await;
    decide(&mut chat, Decision::approve());
    chat.proceed().await.unwrap();
    assert_eq!(chat.regenerate().await.unwrap().text(), "It is on its way.");
    assert_eq!((shop.log.entries().len(), statuses(&chat)), (1, vec![Deferred, Ran]));
}

#[tokio::test(start_paused = true)]
async fn its_outcome_follows_the_reply_that_made_it_even_if_that_reply_is_still_open() {
    for sends in [false, true] {
        let (shop, mut chat) = shop([calls([REFUND, PAY]), say("Both done.")]);
        let turn = chat.send("Refund and pay.").await.unwrap();
        let [refund, pay] = turn.pending() else { panic!("{:?}", turn.pending()) };
        chat.approve(refund.id()).unwrap();
        assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Paused);
        assert_eq!(chat.state().deferred().next().unwrap().calls[0].result, "Sent 80.");
        assert_eq!(chat.state().queued_messages().count(), 0);

        let mut chat = shop.swarm.resume(reloaded(&chat)).unwrap();
        chat.approve(pay.id()).unwrap();
        let command = if sends { Command::send("Well?") } else { Command::proceed() };
        let (events, error) = drain(chat.stream(command)).await;
        assert!(error.is_none(), "{error:?}");
        assert!(!events.iter().any(|event| matches!(event.kind, EventKind::Steered(_))));
        assert_eq!(statuses(&chat), [Deferred, Ran, Ran]);
        assert_has!(shown(&shop.model.requests()[1]), "the outcome.\nPaid 80.\nSent 80.");
        assert_eq!(shop.log.entries(), ["refund 80 to DE1", "pay 80"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_reads_its_outcome_even_if_the_open_turn_would_end_without_a_request() {
    let (_, mut chat) = waiting([calls(["hang_up"]), say("Your refund is sent.")]).await;
    chat.send("Bye.").await.unwrap();
    chat.pending().iter().for_each(|call| chat.approve(call.id()).unwrap());
    assert_eq!(chat.proceed().await.unwrap().text(), "Your refund is sent.");
    assert!(!chat.state().is_open());
}

#[tokio::test(start_paused = true)]
async fn a_decision_does_not_carry_on_a_turn_that_the_customer_has_stopped() {
    let stopped = calls([r#"refund {"euros":5}"#, r#"pay {"euros":5}"#]);
    let (shop, chat) = waiting([stopped, say("Your refund is sent.")]).await;
    let run = chat.start("Do two small things.");
    sleep(50).await;
    let mut chat = run.stop().await.unwrap();
    assert!(chat.state().is_stopped());
    decide(&mut chat, Decision::approve());
    let mut chat = shop.swarm.resume(reloaded(&chat)).unwrap();
    assert!(chat.state().is_open() && !chat.state().is_stopped());

    assert_eq!(chat.proceed().await.unwrap().text(), "Your refund is sent.");
    assert_eq!(shop.log.entries(), ["refund 5 to DE1", "refund 80 to DE1"]);
    assert_eq!(statuses(&chat), [Deferred, Ran, Interrupted, NotRun]);
    assert_has!(shown(&shop.model.requests()[3]), "stopped on purpose");
}

#[tokio::test(start_paused = true)]
async fn a_window_keeps_the_outcome_that_is_being_answered() {
    let (shop, mut chat) = waiting([calls(["click"]), say("Sent.")]).await;
    decide(&mut chat, Decision::approve());
    let mut chat = shop.swarm.window_for::<desk>(1).resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_has!(shown(&shop.model.requests()[3]), "Sent 80.");
}

mod gifts {
    use super::*;

    /// Refunds a gift card.
    #[tool(approval, deferred)]
    fn refund(euros: u32) -> String {
        format!("Put {euros} on the card.")
    }

    agents!(clerk[refund]);

    swarm! { pub Gifts() { agents: [clerk]; start: clerk; } }
}

agents!(teller[refund]);

swarm! {
    Branch(ctx: Visit, bank: Bank, log: Log) {
        agents: [cashier, teller];
        swarms: [gifts::Gifts];
        start: cashier;
        cashier -> teller;
        teller -> Gifts;
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_call_of_the_same_tool_counts_as_already_waiting() {
    let refund = || calls([REFUND]);
    let replies =
        [refund(), to("teller"), refund(), to("Gifts"), refund(), say("Wait."), say("Ok.")];
    let swarm = Branch::new(script(replies).model(), Bank::default(), Log::default());
    let mut chat = swarm.conversation(visit());
    chat.send("Refund me.").await.unwrap();
    assert_eq!(statuses(&chat), [Deferred, Ran, NotRun, Ran, Deferred]);
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.perform(Command::decide(chat.pending()[1].id(), Decision::approve())).await.unwrap();
    assert_eq!(last_call(&chat).result, "Put 80 on the card.");
}

/// Settles a claim.
#[agent(output = bool, tools = [refund])]
fn settler() -> &'static str {
    "Settle."
}

swarm! { Claims(ctx: Visit, bank: Bank, log: Log) { agents: [settler]; start: settler; } }

#[tokio::test(start_paused = true)]
async fn an_answer_does_not_stand_beside_a_call_that_waits() {
    let (yes, no) = (r#"final_answer {"answer":true}"#, r#"final_answer {"answer":false}"#);
    let model = script([calls([REFUND, yes]), calls([no])]);
    let mut chat =
        Claims::new(model.model(), Bank::default(), Log::default()).conversation(visit());
    assert!(!chat.send("Refund me.").await.unwrap().output::<bool>().unwrap());
}
