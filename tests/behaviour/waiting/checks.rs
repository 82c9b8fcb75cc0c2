//! `check`, and an `approval` that awaits.

use CallStatus::{Ok as Ran, Refused};

use super::*;

#[tokio::test(start_paused = true)]
async fn nobody_is_asked_about_a_call_that_its_check_refuses() {
    for call in [r#"pay {"euros":5000}"#, r#"refund {"euros":5000}"#] {
        let (shop, mut chat) = shop([calls([call]), say("No.")]);
        let turn = chat.send("Pay.").await.unwrap();
        assert_eq!((turn.outcome(), turn.pending()), (Outcome::Answered, &[][..]));
        assert_eq!((statuses(&chat), results(&chat)), (vec![Refused], vec!["Error: Too much."]));
        assert!(shop.log.entries().is_empty() && last_call(&chat).started.is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn it_is_judged_again_before_an_approved_call_runs() {
    let (shop, mut chat) = shop([calls([PAY]), say("No.")]);
    chat.send("Pay.").await.unwrap();
    decide(&mut chat, Decision::approve());
    shop.bank.close();
    chat.proceed().await.unwrap();
    assert_eq!(results(&chat), ["Error: The bank is closed."]);
    assert_eq!((shop.log.entries().len(), verdicts(last_call(&chat))), (0, vec!["approved"]));
}

#[tokio::test(start_paused = true)]
async fn one_pause_lists_each_call_that_passes_its_check() {
    let reply = calls([PAY, r#"pay {"euros":5000}"#, r#"pay {"euros":5}"#, r#"pay {"euros":90}"#]);
    let (shop, mut chat) = shop([reply, say("Done.")]);
    let turn = chat.send("Pay.").await.unwrap();
    let amounts: Vec<_> = turn.pending().iter().map(|call| &call.arguments()["euros"]).collect();
    assert_eq!(amounts, [80, 90]);
    turn.pending().iter().for_each(|call| chat.approve(call.id()).unwrap());
    // A message closes the turn, and what was approved still runs in its order.
    chat.send("Any news?").await.unwrap();
    assert_eq!(shop.log.entries(), ["pay 80", "pay 5", "pay 90"]);
    assert_eq!(statuses(&chat), [Ran, Refused, Ran, Ran]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_is_dropped_during_a_check_has_not_started_the_tool() {
    for millis in [5, 15] {
        let (shop, mut chat) = shop([calls([r#"pay {"euros":5}"#]), say("Done.")]);
        cancel_after(millis, chat.send("Pay.")).await;
        chat.proceed().await.unwrap();
        assert_eq!((shop.log.entries(), statuses(&chat)), (vec!["pay 5".into()], vec![Ran]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_that_its_check_refuses_fails_with_that_error_and_can_be_tried_again() {
    let (shop, mut chat) = shop([]);
    let error = chat.run(Shop::payout.with(5000u32), "Pay.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Tool(cause) if cause.to_string() == "Too much.");
    assert!(shop.log.entries().is_empty());
}

async fn look_up(how: &str) -> Result<bool, ToolError> {
    sleep(if how == "hang" { 5000 } else { 10 }).await;
    match how {
        "panic" => panic!("password 123"),
        "fail" => Err(std::io::Error::other("password 123").into()),
        how => Ok(how == "ask"),
    }
}

/// Acts.
#[tool(timeout = "1s", check = { look_up(how).await?; Ok(()) })]
fn checked(how: &str, log: &Log) {
    log.push(how);
}

/// Acts.
#[tool(timeout = "1s", concurrent, approval = look_up(how).await? && !history.messages().is_empty())]
fn approved(how: &str, log: &Log) {
    log.push(how);
}

agents!(clerk[checked, approved]);

swarm! { Office(ctx: (), log: Log) { agents: [clerk]; start: clerk; } }

fn office(reply: Reply) -> (Conversation<Office>, Log) {
    let log = Log::default();
    (Office::new(script([reply, say("Done.")]).model(), log.clone()).conversation(()), log)
}

#[tokio::test(start_paused = true)]
async fn a_check_that_fails_panics_or_hangs_refuses_the_call_and_tells_the_model_nothing() {
    for how in ["fail", "panic", "hang"] {
        let (mut chat, log) = office(call("checked", json!({ "how": how })));
        chat.send("Act.").await.unwrap();
        assert_eq!((log.entries().len(), statuses(&chat)), (0, vec![Refused]));
        assert_eq!(results(&chat), ["Error: the tool failed."]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_may_await_and_holds_back_the_calls_behind_it() {
    let hows = [r#"approved {"how":"a"}"#, r#"approved {"how":"ask"}"#, r#"approved {"how":"b"}"#];
    let (mut chat, log) = office(calls(hows));
    assert_eq!(chat.send("Act.").await.unwrap().outcome(), Outcome::Paused);
    assert_eq!(log.entries(), ["a"]);
    decide(&mut chat, Decision::approve());
    chat.proceed().await.unwrap();
    assert_eq!(statuses(&chat), [Ran; 3]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_cannot_be_judged_fails_the_turn_and_runs_nothing() {
    for how in ["fail", "panic", "hang"] {
        let (mut chat, log) = office(call("approved", json!({ "how": how })));
        assert_has!(chat.send("Act.").await.unwrap_err(), "the `approval` of `approved`");
        assert!(log.entries().is_empty() && chat.pending().is_empty());
        assert_lacks!(saved(&chat), "password");
        assert_eq!(chat.send("Never mind.").await.unwrap().text(), "Done.");
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_can_redact_the_error_of_a_check_but_cannot_let_the_call_run() {
    use swarm_core::hooks::{self, Point};

    let (shop, _) = shop([calls([r#"pay {"euros":5000}"#]), say("Sorry.")]);
    let swarm = shop.swarm.hook(hooks::from_fn(|point, _| {
        if let Point::Result { result, .. } = point {
            *result = Ok("[hidden]".into());
        }
        Ok(())
    }));
    let mut chat = swarm.conversation(visit());
    chat.send("Pay.").await.unwrap();
    assert_eq!(
        (results(&chat), statuses(&chat)),
        (vec!["Error: [hidden]"], vec![CallStatus::Refused])
    );
    assert!(shop.log.entries().is_empty());
}
