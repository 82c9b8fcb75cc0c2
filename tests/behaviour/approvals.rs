//! Calls that wait for a person.

use CallStatus::{Ok as Ran, Refused, Rejected};

use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Account {
    frozen: bool,
    trusted: bool,
}

/// Sends a receipt.
#[tool]
async fn receipt(log: &Log) {
    log.push("receipt");
}

/// Refunds.
#[tool(requires = !ctx.frozen, approval = amount > 10 && !ctx.trusted)]
async fn refund(#[param(default = 20)] amount: u32, ctx: &Account, log: &Log) -> bool {
    log.push(format!("refund {amount}"));
    ctx.trusted
}

/// Publishes.
#[tool(approval)]
async fn publish(text: &str, log: &Log) -> String {
    log.push(format!("publish {text}"));
    text.to_uppercase()
}

agents!(desk[receipt, refund], clerk[receipt], cashier[refund], auditor[refund]);

swarm! {
    Shop(ctx: Account, log: Log) {
        agents: [desk, clerk, cashier, auditor];
        start: desk;
        desk -> back_office;
        flow back_office = clerk -> till;
        flow till = cashier;
        flow both = cashier, auditor, clerk;
        flow press = clerk -> publish;
    }
}

fn refund_of(amount: u32) -> Reply {
    call("refund", json!({ "amount": amount }))
}

async fn paused(model: Model) -> (Swarm<Shop>, Conversation<Shop>, Log) {
    let log = Log::default();
    let swarm = Shop::new(model, log.clone());
    let mut chat = swarm.conversation(Account::default());
    assert_eq!(chat.send("Refund me.").await.unwrap().outcome(), Outcome::Paused);
    (swarm, chat, log)
}

#[tokio::test]
async fn a_pause_lists_every_waiting_call_and_resuming_repeats_nothing() {
    let reply = ["receipt", r#"refund {"amount":"40"}"#, r#"refund {"amount":75}"#, "receipt"];
    let model = script([calls(reply), say("One refund.")]);
    let (swarm, chat, log) = paused(model.model()).await;
    assert_eq!(log.entries(), ["receipt"]);

    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    let [first, second] = &chat.pending()[..] else { panic!("{:?}", chat.pending()) };
    assert_eq!((first.tool(), first.path().name()), ("refund", "desk"));
    assert_eq!(first.arguments()["amount"], 40);
    chat.approve(first.id()).unwrap();
    chat.reject(second.id(), "too much").unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "One refund.");

    assert_eq!(log.entries(), ["receipt", "refund 40", "receipt"]);
    assert_eq!(statuses(&chat), [Ran, Ran, Rejected, Ran]);
    assert_has!(results(&chat)[2], "too much");
}

#[tokio::test]
async fn the_condition_reads_the_decoded_arguments_and_the_context() {
    let model = script([refund_of(10), calls(["refund"]), refund_of(99), say("Done.")]);
    let (_, mut chat, log) = paused(model.model()).await;
    assert_eq!(chat.pending()[0].arguments()["amount"], 20);
    chat.context_mut().trusted = true;
    assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Paused);

    chat.approve(chat.pending()[0].id()).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(log.entries(), ["refund 10", "refund 20", "refund 99"]);
}

#[tokio::test]
async fn a_message_during_a_pause_changes_nothing_and_a_decision_works_once() {
    let same = || Reply::default().and_raw_call("r1", "refund", r#"{"amount":40}"#);
    let model = script([same(), same()]);
    let (_, mut chat, log) = paused(model.model()).await;
    let (before, id) = (saved(&chat), chat.pending()[0].id().to_owned());
    assert_kind!(chat.send("Hurry.").await.unwrap_err(), ErrorKind::ApprovalPending);
    assert_kind!(chat.approve("r1").unwrap_err(), ErrorKind::NotPending(_));
    assert_eq!(saved(&chat), before);

    chat.approve(&id).unwrap();
    assert_kind!(chat.reject(&id, "no").unwrap_err(), ErrorKind::NotPending(_));
    assert_eq!(chat.proceed().await.unwrap().pending().len(), 1);
    assert_kind!(chat.approve(&id).unwrap_err(), ErrorKind::NotPending(_));
    assert_eq!(log.entries(), ["refund 40"]);
}

#[tokio::test]
async fn an_approved_call_does_not_run_past_a_lapsed_requires() {
    for moved_on in [false, true] {
        let model = script([refund_of(40), say("No refund.")]);
        let (_, mut chat, log) = paused(model.model()).await;
        chat.approve(chat.pending()[0].id()).unwrap();
        chat.context_mut().frozen = true;
        if moved_on { chat.send("Any news?").await } else { chat.proceed().await }.unwrap();
        assert_eq!(statuses(&chat), [Refused]);
        assert!(log.entries().is_empty());
    }
}

#[tokio::test]
async fn a_pause_rises_through_nested_flows() {
    let before = [calls(["back_office"]), calls(["receipt"]), say("Sent."), refund_of(40)];
    let model = script(before).then(say("Refunded.")).then(say("All done."));
    let (swarm, chat, log) = paused(model.model()).await;
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert_eq!(chat.pending()[0].path().to_string(), "desk/back_office/till/cashier");
    let open = chat.state().open_steps();
    let names: Vec<_> = open.iter().map(|step| step.path.name()).collect();
    assert_eq!(names, ["back_office", "till", "cashier"]);
    assert_eq!(open[2].messages.last().unwrap().calls[0].name, "refund");

    chat.approve(chat.pending()[0].id()).unwrap();
    assert_eq!(chat.proceed().await.unwrap().usage().requests, 6);
    assert_eq!(speakers(&model), "desk clerk clerk cashier cashier desk");
    assert_eq!(log.entries(), ["receipt", "refund 40"]);
    assert_eq!(results(&chat), ["Refunded."]);
}

#[tokio::test(start_paused = true)]
async fn parallel_steps_finish_while_others_wait() {
    let model = Paced::new(|request| match (&*request.agent, request.messages.len()) {
        ("clerk", _) => (90, Ok(say("Filed."))),
        ("cashier", 1) => (10, Ok(refund_of(40))),
        ("auditor", 1) => (20, Ok(refund_of(75))),
        _ => (10, Ok(say(&request.messages[1].calls[0].result))),
    });
    let swarm = Shop::new(model.model(), Log::default());
    let mut chat = swarm.conversation(Account::default());
    let run = chat.run(Shop::both, "Refund.").await.unwrap();
    assert_eq!((run.outcome(), run.result(), run.pending().len()), (Outcome::Paused, None, 2));
    assert_eq!(run.outputs(), [("clerk", &json!("Filed."))]);

    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.reject(run.pending()[1].id(), "no").unwrap();
    assert_eq!(chat.proceed().await.unwrap().outputs().len(), 2);
    chat.approve(run.pending()[0].id()).unwrap();
    let answers: [String; 3] = chat.proceed().await.unwrap().output().unwrap();
    assert_eq!(answers, ["false", "Rejected by a person: no", "Filed."]);
    assert_eq!(model.requests().len(), 5);
}

#[tokio::test]
async fn a_tool_step_waits_for_approval_too() {
    let (model, log) = (script([say("draft")]), Log::default());
    let swarm = Shop::new(model.model(), log.clone());
    let mut chat = swarm.conversation(Account::default());
    let id = chat.run(Shop::press, "Write.").await.unwrap().pending()[0].id().to_owned();

    let mut declined = swarm.resume(reloaded(&chat)).unwrap();
    declined.reject(&id, "not yet").unwrap();
    assert_has!(declined.proceed().await.unwrap_err(), "press/publish", "not yet");
    chat.approve(&id).unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "DRAFT");
    assert_eq!(log.entries(), ["publish draft"]);
}

mod deepest {
    use super::*;

    /// Files anything.
    #[tool(approval)]
    async fn file(papers: serde_json::Value) -> bool {
        papers.is_array()
    }

    agents!(boss, filer[file]);

    swarm! {
        Tower() {
            agents: [boss, filer];
            start: boss;
            boss -> a;
            flow a = b; flow b = c; flow c = d; flow d = e; flow e = f; flow f = g;
            flow g = h; flow h = i; flow i = j; flow j = k; flow k = l; flow l = filer;
        }
    }

    #[tokio::test]
    async fn the_deepest_arguments_in_the_deepest_flow_survive_saving() {
        let papers = (0..31).fold(json!(0), |inner, _| json!([inner]));
        let filing = call("file", json!({ "papers": papers }));
        let model = script([calls(["a"]), filing, say("Filed."), say("Done.")]);
        let swarm = Tower::new(model.model());
        let mut chat = swarm.conversation(());
        chat.send("File it.").await.unwrap();

        let mut chat = swarm.resume(reloaded(&chat)).unwrap();
        chat.approve(chat.pending()[0].id()).unwrap();
        assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
    }
}

#[tokio::test]
async fn a_callers_requires_is_judged_again_after_an_approval_in_its_nested_chat() {
    agents!(door);
    swarm! {
        Gated(ctx: Account, log: Log) {
            agents: [door, desk, clerk];
            start: door;
            door -> desk;
            desk requires !ctx.frozen;
            desk -> press;
            flow press = clerk -> publish;
        }
    }
    let (model, log) =
        (script([to("desk"), calls(["press"]), say("News."), say("Hi.")]), Log::default());
    let mut chat = Gated::new(model.model(), log.clone()).conversation(Account::default());
    let turn = chat.send("Publish.").await.unwrap();
    chat.context_mut().frozen = true;
    chat.approve(turn.pending()[0].id()).unwrap();
    assert_eq!(chat.proceed().await.unwrap().agent(), "door");
    assert_eq!(log.entries(), [""; 0]);
}
