//! How a conversation goes on after a limit, a refusal, a panic or a jump.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use swarm_core::hooks::{self, Point, Refusal};

use crate::support::*;

/// Turns to another invoice.
#[tool]
async fn turn_to(invoice: String) -> Goto<billing> {
    billing::goto(invoice, "Turned.")
}

/// Handles an invoice.
#[agent(tools = [turn_to])]
fn billing(invoice: String) -> String {
    format!("Handle {invoice}.")
}

agents!(desk, vault, auditor, first, second, third);

swarm! {
    Bank(ctx: bool) {
        agents: [desk, vault, billing, auditor];
        start: desk;
        peers: [desk, vault];
        desk -> billing;
        desk -> audit;
        vault requires *ctx;
        flow audit = auditor;
    }
}

swarm! {
    Relay() { agents: [first, second, third]; start: first; first then second; second then third; }
}

#[tokio::test]
async fn proceeding_past_the_handoff_limit_allows_as_many_again() {
    let model = script([to("vault"), to("desk"), to("desk"), say("Back.")]);
    let mut chat = Bank::new(model.model()).max_handoffs(1).conversation(true);
    let error = chat.send("Hi.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Limit { limit: Limit::Handoffs(1), .. });
    assert_eq!(chat.proceed().await.unwrap().agent(), "desk");
}

#[tokio::test]
async fn proceeding_past_the_transfer_or_token_limit_allows_as_many_again() {
    let relay = || Relay::new(Model::from_fn(|_| Ok(say("Next.").with_usage(40, 10))));
    for (swarm, expected) in [
        (relay().max_transfers(1), Limit::Transfers(1)),
        (relay().max_tokens(100), Limit::Tokens(100)),
    ] {
        let mut chat = swarm.conversation(());
        let error = chat.send("Go.").await.unwrap_err();
        assert_kind!(error, ErrorKind::Limit { limit, .. } if *limit == expected);
        assert_eq!(chat.proceed().await.unwrap().agent(), "third");
    }
}

#[tokio::test]
async fn no_hook_can_keep_an_agent_whose_requires_has_lapsed() {
    let no_return = hooks::from_fn(|point, _| match point {
        Point::Transfer(transfer) if transfer.to == "desk" => Err(Refusal::new("stay there")),
        _ => Ok(()),
    });
    let model = script([to("vault"), say("Open."), say("Signed out.")]);
    let mut chat = Bank::new(model.model()).hook(no_return).conversation(true);
    chat.send("Hi.").await.unwrap();
    *chat.context_mut() = false;
    assert_eq!(chat.send("And now?").await.unwrap().agent(), "desk");
}

#[tokio::test]
async fn a_hook_judges_a_repeated_transfer_afresh() {
    let asked_before = AtomicBool::new(false);
    let relent = hooks::from_fn(move |point, _| match point {
        Point::Transfer(_) if !asked_before.swap(true, Relaxed) => Err(Refusal::new("not yet")),
        _ => Ok(()),
    });
    let model = script([to("vault"), to("vault"), say("Open.")]);
    let mut chat = Bank::new(model.model()).hook(relent).conversation(true);
    assert_eq!(chat.send("Hi.").await.unwrap().agent(), "vault");
    assert_eq!(statuses(&chat), [CallStatus::Refused, CallStatus::Ok]);
}

#[tokio::test]
async fn a_panic_after_the_request_is_not_blamed_on_the_payload() {
    let buggy = hooks::from_fn(|point, _| {
        assert!(!matches!(point, Point::Reply(reply) if reply.text == "Oops."), "a bug");
        Ok(())
    });
    let handoff = calls([r#"transfer_to_billing {"invoice":"7"}"#]);
    let model = script([handoff, say("Oops."), say("Paid.")]);
    let mut chat = Bank::new(model.model()).hook(buggy).conversation(true);
    assert_kind!(chat.send("Pay.").await.unwrap_err(), ErrorKind::Panic { .. });
    assert_eq!(chat.proceed().await.unwrap().agent(), "billing");
}

#[tokio::test]
async fn a_refusal_inside_a_nested_chat_fails_the_turn_and_its_step_goes_on_later() {
    let censor = hooks::from_fn(|point, _| match point {
        Point::Reply(reply) if reply.text == "Secret." => Err(Refusal::new("not that")),
        _ => Ok(()),
    });
    let model = script([calls(["audit"]), say("Secret."), say("Sound."), say("All is well.")]);
    let mut chat = Bank::new(model.model()).hook(censor).conversation(true);
    assert_kind!(chat.send("Check.").await.unwrap_err(), ErrorKind::Refused(_));
    chat.proceed().await.unwrap();
    assert_eq!(results(&chat), ["Sound."]);
}

#[tokio::test]
async fn an_agent_that_jumps_to_itself_goes_on_with_the_new_payload() {
    let replies = [r#"transfer_to_billing {"invoice":"7"}"#, r#"turn_to {"invoice":"8"}"#];
    let model = script(replies.map(|reply| calls([reply]))).then(say("Paid."));
    let mut chat = Bank::new(model.model()).conversation(true);
    chat.send("Pay.").await.unwrap();
    assert_eq!(model.requests()[2].instructions, "Handle 8.");
    assert_eq!(transfers(&chat), ["desk>billing handoff"]);
}
