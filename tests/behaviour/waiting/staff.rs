//! What staff learn of their decisions, and what a slip of theirs cannot do.

use swarm_core::history::Role;
use swarm_core::store::Store;
use swarm_core::{Limit, Turn};

use super::*;
use crate::memory_store::Memory;

fn approval(id: &str) -> Command<Shop> {
    Command::decide(id, Decision::approve())
}

/// A stored conversation `c1` in which this call waits, with the call's id.
async fn stored(call: &str, then: impl IntoIterator<Item = Reply>) -> (Fixture, Memory, String) {
    let waits = (call == REFUND).then(|| say("It waits."));
    let ((shop, _), store) =
        (shop([calls([call])].into_iter().chain(waits).chain(then)), Memory::default());
    let turn = shop.swarm.deliver(&store, "c1", visit(), "Pay.").await.unwrap();
    (shop, store, turn.pending()[0].id().to_owned())
}

async fn queue(store: &Memory) -> Vec<swarm_core::PendingCall> {
    store.load("c1").await.unwrap().unwrap().state().unwrap().pending()
}

fn outcome<'t>(turn: &'t Turn, id: &str) -> (CallStatus, &'t str) {
    let call = turn.decided_call(id).unwrap();
    (call.status, &call.result)
}

mod second_version {
    use super::{Visit, agent, swarm, tool};

    /// Refunds money.
    #[tool(approval, deferred)]
    async fn refund(#[param(range = 1..)] euros: u32, #[param(default = 2)] fee: u32) -> u32 {
        euros - fee
    }

    /// Helps.
    #[agent(alias = "desk", tools = [refund])]
    fn accounts() -> &'static str {
        "Help."
    }

    /// Helps.
    #[agent(name = "desk", alias = "accounts", tools = [refund])]
    fn rolled_back() -> &'static str {
        "Help."
    }

    /// Pays money.
    #[tool(approval)]
    async fn pay(#[param(range = 1..)] euros: u32, #[param(default = 2)] fee: u32) -> u32 {
        euros - fee
    }

    super::agents!(front[refund], desk[pay]);

    swarm! { pub WithFee(ctx: Visit) { agents: [accounts]; start: accounts; } }
    swarm! { pub RolledBack(ctx: Visit) { agents: [rolled_back]; start: rolled_back; } }
    swarm! { pub PaysWithFee(ctx: Visit) { agents: [desk]; start: desk; } }
    swarm! { pub NoAlias(ctx: Visit) { agents: [front]; start: front; } }
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_a_new_version_makes_lapse_is_an_error_and_the_queue_has_the_new_id() {
    for is_delivered in [true, false] {
        let (_, store, old) = stored(REFUND, []).await;
        let swarm = second_version::WithFee::new(script([say("Sent.")]).model());
        let approve = |id: &str| Command::decide(id, Decision::approve());
        let result = if is_delivered {
            swarm.deliver_existing(&store, "c1", approve(&old)).await
        } else {
            let mut chat = swarm.open_existing(&store, "c1").await.unwrap();
            chat.approve(&old).unwrap();
            chat.proceed().await
        };
        let (error, new) = (result.unwrap_err(), queue(&store).await.remove(0));
        assert_kind!(error, ErrorKind::ListedAgain { pending_id, .. } if pending_id == new.id());
        assert_has!(error, "gained a parameter");
        assert!(error.decided_call(&old).is_none() && new.arguments()["fee"] == 2);

        let turn = swarm.deliver_existing(&store, "c1", approve(new.id())).await.unwrap();
        assert_eq!(outcome(&turn, new.id()), (CallStatus::Ok, "78"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_alias_for_the_next_name_keeps_a_rollback_possible() {
    let (shop, store, _) = stored(REFUND, []).await;
    let model = || script([say("Hello.")]).model();
    second_version::WithFee::new(model()).deliver_existing(&store, "c1", "Hi.").await.unwrap();
    let error = shop.swarm.open_existing(&store, "c1").await.unwrap_err();
    assert_kind!(error, ErrorKind::SavedState(_));
    let old = second_version::RolledBack::new(model());
    let turn = old.deliver_existing(&store, "c1", "Hi.").await.unwrap();
    assert_eq!((turn.agent(), turn.pending()[0].path().name()), ("desk", "desk"));
}

#[tokio::test(start_paused = true)]
async fn a_report_names_a_missing_agent_and_tells_a_loss_from_a_new_decision() {
    let (_, mut chat) = shop([calls([REFUND]), to("front"), say("It waits.")]);
    chat.send("Pay.").await.unwrap();
    let mut report = swarm_core::UpgradeReport::default();
    let (_, store, _) = stored(REFUND, []).await;
    let state = store.load("c1").await.unwrap().unwrap().state().unwrap();
    report.add("c1", second_version::WithFee::new(script([]).model()).check_upgrade(state));
    assert!(report.loses_nothing() && !report.is_clean(), "{report}");

    let careless = second_version::NoAlias::new(script([]).model());
    report.add("c2", careless.check_upgrade(reloaded(&chat)));
    assert_has!(report, "its agent `desk` no longer exists", "`alias`");
    assert!(!report.loses_nothing() && report.failures.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_fails_after_the_call_says_that_it_ran() {
    for (call, result) in [(REFUND, "Sent 80."), (PAY, "Paid 80.")] {
        let (shop, store, id) = stored(call, []).await;
        let capped = shop.swarm.max_conversation_requests(1);
        let error = capped.deliver_existing(&store, "c1", approval(&id)).await.unwrap_err();
        assert_kind!(error, ErrorKind::Limit { .. });
        assert_eq!(error.decided_call(&id).unwrap().result, result);
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_has_the_outcome_though_another_call_holds_the_reply_open() {
    let (shop, mut chat) = shop([calls([PAY, r#"pay {"euros":90}"#]), say("One.")]);
    let pending = chat.send("Pay.").await.unwrap().pending().to_vec();
    let turn = chat.perform(approval(pending[0].id())).await.unwrap();
    assert_eq!(outcome(&turn, pending[0].id()), (CallStatus::Ok, "Paid 80."));
    assert!(turn.decided_call(pending[1].id()).is_none());

    shop.bank.close();
    let turn = chat.perform(approval(pending[1].id())).await.unwrap();
    let refused = (CallStatus::Refused, "Error: The bank is closed.");
    assert_eq!(outcome(&turn, pending[1].id()), refused);
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_fails_the_check_leaves_the_call_pending() {
    for call in [REFUND, PAY] {
        let (shop, store, id) = stored(call, [say("Less.")]).await;
        let (before, edit) = (store.text("c1"), |euros: u32| {
            let decision = Decision::approve().arguments(json!({ "euros": euros }));
            shop.swarm.deliver_existing(&store, "c1", Command::decide(&id, decision))
        });
        let error = edit(6000).await.unwrap_err();
        assert_kind!(error, ErrorKind::InvalidDecision(_));
        assert_has!(error, "Too much.");
        assert_eq!(store.text("c1"), before);
        assert_eq!(outcome(&edit(60).await.unwrap(), &id).0, CallStatus::Ok);
        assert_has!(shop.log.entries().concat(), " 60");
    }
}

#[tokio::test(start_paused = true)]
async fn a_mistyped_id_starts_no_conversation() {
    let (shop, store, _) = stored(REFUND, []).await;
    let errors = [
        shop.swarm.open_existing(&store, "typo").await.unwrap_err(),
        shop.swarm.deliver_existing(&store, "typo", Command::notify("News.")).await.unwrap_err(),
        shop.swarm
            .deliver(&store, "typo", visit(), Command::append_reply("kim", "Hi."))
            .await
            .unwrap_err(),
    ];
    for error in errors {
        assert_kind!(error, ErrorKind::NotFound(id) if id == "typo");
    }
    assert_eq!(store.text("typo"), None);
}

#[tokio::test(start_paused = true)]
async fn a_silent_decision_runs_the_call_and_the_agent_reads_the_outcome_later() {
    for (call, result) in [(REFUND, "Sent 80."), (PAY, "Paid 80.")] {
        let (shop, store, id) = stored(call, [say("It went through.")]).await;
        let requests = shop.model.requests().len();
        let command = Command::decide_silently(&id, Decision::approve());
        let turn = shop.swarm.deliver_existing(&store, "c1", command).await.unwrap();
        assert_eq!((outcome(&turn, &id), turn.text()), ((CallStatus::Ok, result), ""));

        let mut chat = shop.swarm.open_existing(&store, "c1").await.unwrap();
        assert!(!chat.state().is_open() && shop.model.requests().len() == requests);
        chat.send("Any news?").await.unwrap();
        assert_has!(shown(&shop.model.requests()[requests]), result);
        assert_eq!(shop.log.entries().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_decision_leaves_a_turn_paused_while_another_call_is_undecided() {
    let (shop, mut chat) = shop([calls([REFUND, PAY, r#"pay {"euros":90}"#])]);
    let pending = chat.send("Pay.").await.unwrap().pending().to_vec();
    for (call, (outcome, ran)) in
        pending.iter().zip([(Outcome::Paused, 1), (Outcome::Paused, 1), (Outcome::Answered, 3)])
    {
        let command = Command::decide_silently(call.id(), Decision::approve());
        let turn = chat.perform(command).await.unwrap();
        assert_eq!((turn.outcome(), shop.log.entries().len()), (outcome, ran));
    }
    assert!(!chat.state().is_open() && shop.model.requests().len() == 1);
    assert_eq!(last_call(&chat).result, "Sent 80.");
}

#[tokio::test(start_paused = true)]
async fn a_silent_decision_does_not_lose_a_pausing_call_that_has_changed() {
    let (_, store, id) = stored(PAY, []).await;
    let swarm = second_version::PaysWithFee::new(script([]).model());
    let command = Command::decide_silently(&id, Decision::approve());
    let error = swarm.deliver_existing(&store, "c1", command).await.unwrap_err();
    assert_kind!(error, ErrorKind::InvalidDecision(_));
    assert_eq!(queue(&store).await.len(), 1);

    let command = Command::decide(&id, Decision::approve());
    let error = swarm.deliver_existing(&store, "c1", command).await.unwrap_err();
    let ErrorKind::ListedAgain { pending_id, .. } = error.kind() else { panic!("{error}") };
    let command = Command::decide_silently(pending_id, Decision::approve());
    let turn = swarm.deliver_existing(&store, "c1", command).await.unwrap();
    assert_eq!(outcome(&turn, pending_id).0, CallStatus::Ok);
}

#[tokio::test(start_paused = true)]
async fn a_silent_decision_closes_a_later_turn_that_has_failed() {
    let (shop, store, id) = stored(REFUND, []).await;
    let capped = shop.swarm.max_conversation_requests(2);
    capped.deliver_existing(&store, "c1", "Hello?").await.unwrap_err();
    let command = Command::decide_silently(&id, Decision::approve());
    let turn = capped.deliver_existing(&store, "c1", command).await.unwrap();
    assert_eq!(outcome(&turn, &id), (CallStatus::Ok, "Sent 80."));
    assert!(!capped.open_existing(&store, "c1").await.unwrap().state().is_open());
}

#[tokio::test(start_paused = true)]
async fn a_decided_tool_step_gives_its_value_as_the_steps_output() {
    for is_silent in [false, true] {
        let (_, mut chat) = shop([]);
        chat.run(Shop::payout.with(80u32), "Pay.").await.unwrap();
        let id = pending_id(&chat);
        let command = match is_silent {
            true => Command::decide_silently(&id, Decision::approve()),
            false => approval(&id),
        };
        let turn = chat.perform(command).await.unwrap();
        assert_eq!(outcome(&turn, &id), (CallStatus::Ok, ""));
        assert_eq!(turn.steps()[0].output, Ok(json!("Sent 80.")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_spent_conversation_keeps_the_users_words_and_refuses_a_notice() {
    let (shop, store, _) = stored(REFUND, []).await;
    let (capped, before) = (shop.swarm.max_conversation_requests(2), store.text("c1"));
    for command in [Command::notify("News."), Command::hand_to("front")] {
        let error = capped.deliver_existing(&store, "c1", command).await.unwrap_err();
        assert_kind!(error, ErrorKind::Limit { limit: Limit::ConversationRequests(2), .. });
        assert!(error.turn().is_none() && store.text("c1") == before);
    }
    capped.deliver_existing(&store, "c1", "Hello?").await.unwrap_err();
    let chat = capped.open_existing(&store, "c1").await.unwrap();
    let last = chat.history().messages().last().unwrap();
    assert_eq!((last.role, &*last.text, chat.state().has_failed()), (Role::User, "Hello?", true));
}

#[tokio::test(start_paused = true)]
async fn an_appended_reply_does_not_repeat_the_last_answer() {
    let (shop, store, _) = stored(REFUND, []).await;
    let reply = Command::append_reply("kim", "Kim here.");
    assert_eq!(shop.swarm.deliver_existing(&store, "c1", reply).await.unwrap().text(), "");
}
