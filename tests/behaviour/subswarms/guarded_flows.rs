//! Flows that their own swarm runs only behind a guard.

use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Account {
    verified: bool,
}

/// Pay money out.
#[tool]
fn pay(log: &Log) -> &'static str {
    log.push("paid");
    "Paid."
}

/// Forget who the customer is.
#[tool]
fn sign_out(ctx: &mut Account) {
    ctx.verified = false;
}

/// Say no.
#[tool]
fn refuse() -> &'static str {
    "Refused."
}

agents!(teller, refunds, vault, greeter);

swarm! {
    Bank(ctx: Account, log: Log) {
        agents: [teller, refunds, vault];
        start: teller;

        teller -> behind_if if ctx.verified;
        teller -> once if ctx.verified;
        teller -> refunds;
        refunds requires ctx.verified;
        refunds -> behind_requires;
        refunds -> throughout;
        teller -> vault if ctx.verified;
        vault -> behind_handoff;
        teller -> open;

        flow behind_if = inner;
        flow inner = pay;
        flow behind_requires = pay;
        flow behind_handoff = pay;
        flow once = sign_out -> pay;
        flow throughout = sign_out -> pay;
        flow open = pay;
    }
}

swarm! {
    Shop(ctx: Account, log: Log) {
        agents: [greeter];
        swarms: [Bank];
        start: greeter;

        greeter -> Bank::behind_if;
        greeter -> Bank::open;

        flow behind_if = Bank::behind_if;
        flow inner = Bank::inner;
        flow behind_requires = Bank::behind_requires;
        flow behind_handoff = Bank::behind_handoff;
        flow once = Bank::once;
        flow throughout = Bank::throughout;
        flow politely = Bank::behind_if or refuse;
    }
}

fn shop(model: &ScriptedModel, verified: bool) -> (Conversation<Shop>, Log) {
    let log = Log::default();
    (Shop::new(model.model(), log.clone()).conversation(Account { verified }), log)
}

#[tokio::test]
async fn a_step_starts_only_if_the_flows_own_swarm_could_start_it() {
    for flow in [Shop::behind_if, Shop::inner, Shop::behind_requires, Shop::behind_handoff] {
        let (mut chat, log) = shop(&script([]), false);
        assert_has!(chat.run(flow.clone(), "Pay.").await.unwrap_err(), "its own swarm");
        assert!(chat.proceed().await.is_err() && log.entries().is_empty());
        assert_eq!(shop(&script([]), true).0.run(flow, "Pay.").await.unwrap().text(), "Paid.");
    }
    let run = shop(&script([]), false).0.run(Shop::politely, "Pay.").await.unwrap();
    assert_eq!(run.text(), "Refused.");
}

#[tokio::test]
async fn an_edge_is_hidden_and_refused_while_the_flows_own_edge_is() {
    let model = script([calls(["Bank_behind_if"]), say("Sorry.")]);
    let (mut chat, log) = shop(&model, false);
    chat.send("Pay.").await.unwrap();
    assert_eq!(offers(&model)[0], "greeter: Bank_open");
    assert_eq!((statuses(&chat), log.entries()), (vec![CallStatus::Refused], vec![]));
}

#[tokio::test]
async fn an_if_is_judged_at_the_start_and_a_requires_before_each_tool() {
    let (mut chat, log) = shop(&script([]), true);
    assert!(chat.run(Shop::throughout, "Pay.").await.is_err() && log.entries().is_empty());
    assert_eq!(shop(&script([]), true).0.run(Shop::once, "Pay.").await.unwrap().text(), "Paid.");
}
