//! Who decided, edits, and what an approver is shown.

use super::*;

#[tokio::test(start_paused = true)]
async fn an_edit_is_what_runs_and_the_model_is_told_of_it_but_not_by_whom() {
    let (shop, mut chat) = shop([calls([PAY]), say("Less.")]);
    chat.send("Pay.").await.unwrap();
    decide(&mut chat, Decision::approve().by("kim").arguments(json!({ "euros": "60" })));
    let mut chat = shop.swarm.resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(shop.log.entries(), ["pay 60"]);

    let call = last_call(&chat);
    assert_eq!(call.arguments, r#"{"euros":80}"#);
    assert_eq!(call.edited_arguments().unwrap()["euros"], 60);
    assert_eq!(call.decisions[0].by.as_deref(), Some("kim"));
    let read = shown(&shop.model.requests()[1]);
    assert_has!(read, "Paid 60.", r#"changed the arguments to {"euros":60}"#);
    assert_lacks!(read, "kim");
}

#[tokio::test(start_paused = true)]
async fn an_edit_must_pass_the_check_too() {
    let (shop, mut chat) = shop([calls([PAY]), say("No.")]);
    chat.send("Pay.").await.unwrap();
    decide(&mut chat, Decision::approve().arguments(json!({ "euros": 5000 })));
    chat.proceed().await.unwrap();
    assert!(shop.log.entries().is_empty());
    assert_has!(results(&chat)[0], "Too much.", "changed the arguments");
}

#[tokio::test(start_paused = true)]
async fn a_decision_that_does_not_fit_is_refused_with_the_cause_and_changes_nothing() {
    let (_, mut chat) = shop([calls([PAY])]);
    chat.send("Pay.").await.unwrap();
    let (id, before) = (pending_id(&chat), saved(&chat));
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let cases = [
        (Decision::approve().arguments(json!({ "euros": 0 })), "euros"),
        (Decision::approve().arguments(json!({ "euros": "many" })), "euros"),
        (Decision::approve().arguments(json!({})), "euros"),
        (Decision::approve().arguments(json!(null)), "a JSON object"),
        (Decision::approve().arguments(json!({ "euros": 5, "more": deep })), "deep"),
        (Decision::reject("No.").arguments(json!({ "euros": 5 })), "only an approval"),
        (Decision::answer("Paid."), "`pay` is not external"),
    ];
    for (decision, cause) in cases {
        let error = chat.decide(&id, decision).unwrap_err();
        assert_kind!(error, ErrorKind::InvalidDecision(_));
        assert_has!(error, cause);
        assert_eq!(saved(&chat), before);
    }
    chat.decide(&id, Decision::approve().arguments(json!({ "euros": 80 }))).unwrap();
    assert_eq!(verdicts(&chat.state().open_reply().unwrap().calls[0]), ["approved"]);
    assert_kind!(chat.reject(&id, "No.").unwrap_err(), ErrorKind::NotPending(_));
}

#[tokio::test(start_paused = true)]
async fn a_step_runs_with_an_edit_and_pauses_though_its_tool_is_deferred() {
    let (shop, mut chat) = shop([]);
    let run = chat.run(Shop::payout.with(80u32), "Pay.").await.unwrap();
    assert!(run.outcome() == Outcome::Paused && !run.pending()[0].is_deferred());
    decide(&mut chat, Decision::approve().arguments(json!({ "euros": 60 })));
    let mut chat = shop.swarm.resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "Sent 60.");
}

#[tokio::test(start_paused = true)]
async fn a_preview_has_the_description_and_the_part_of_the_context_that_the_tool_reads() {
    let (_, mut chat) = shop([calls([REFUND, PAY])]);
    let pending = chat.send("Pay.").await.unwrap().pending().to_vec();
    chat.context_mut().account.iban = "DE2".into();
    let [refund, pay] = [0, 1].map(|index| chat.preview(pending[index].id()).unwrap());
    assert_eq!(refund.description, "Refunds money.");
    assert_eq!(refund.context, Some(json!({ "iban": "DE2", "refunded": 0 })));
    assert_eq!(refund.parameters["properties"]["euros"]["minimum"], 1);
    assert_eq!((pay.context, pay.answer), (None, None));
    assert_kind!(chat.preview("other").unwrap_err(), ErrorKind::NotPending(_));
    // A pending call may be sent to the customer's browser, so it holds none of the context.
    assert_lacks!(json!(pending), "DE");
}

mod without_tools {
    use super::{Visit, agent, agents, swarm};

    agents!(desk);

    swarm! { pub Bare(ctx: Visit) { agents: [desk]; start: desk; } }
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_tool_has_gone_is_closed_with_the_cause() {
    for (call, is_approved) in [(PAY, false), (PAY, true), (REFUND, false), (REFUND, true)] {
        let waits = (call == REFUND).then(|| say("It waits."));
        let (_, mut chat) = shop([calls([call])].into_iter().chain(waits));
        chat.send("Pay.").await.unwrap();
        if is_approved {
            decide(&mut chat, Decision::approve());
        }
        let swarm = without_tools::Bare::new(script([say("Sorry.")]).model());
        let mut chat = swarm.resume(reloaded(&chat)).unwrap();
        let turn = chat.send("Any news?").await.unwrap();
        let closed = turn.closed_calls().next().unwrap();
        let cause = format!("the tool `{}` no longer exists", closed.name);
        assert_eq!(closed.decisions.last().unwrap().verdict, Verdict::Lapsed(cause.clone()));
        assert_has!(closed.result, &cause);
        assert!(turn.pending().is_empty() && closed.started.is_none());
    }
}
