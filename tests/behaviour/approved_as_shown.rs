//! What runs is what the approver was shown, whatever has changed since.

use CallStatus::{NotRun, Ok as Ran};
use serde_json::Value;
use swarm_core::builder::{AgentSpec, AnyTool, Dynamic, SwarmBuilder};
use swarm_core::history::Verdict;

use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Selection {
    order: String,
}

#[data]
#[derive(Clone, Default)]
pub struct Visit {
    selection: Selection,
    clicks: u32,
}

impl Contains<Selection> for Visit {
    fn part(&self) -> &Selection {
        &self.selection
    }

    fn part_mut(&mut self) -> &mut Selection {
        &mut self.selection
    }
}

/// Selects an order.
#[tool]
async fn select(order: String, ctx: &mut Selection) {
    sleep(10).await;
    ctx.order = order;
}

/// Counts a click.
#[tool(approval)]
async fn click(ctx: &mut Visit) {
    ctx.clicks += 1;
}

/// Selects an order, with leave.
#[tool(approval)]
async fn switch(order: String, ctx: &mut Selection) {
    ctx.order = order;
}

/// Cancels the selected order.
#[tool(approval)]
async fn cancel(ctx: &Selection, log: &Log) {
    log.push(format!("cancel {}", ctx.order));
}

/// Refunds.
#[tool(approval)]
async fn refund(euros: u32, log: &Log) -> Result<String, ToolError> {
    if euros > 100 {
        return Err(ToolError::new("Too much."));
    }
    log.push(format!("refund {euros}"));
    Ok(format!("Sent {euros}."))
}

/// Lists what is owed.
#[tool]
async fn amounts() -> Vec<u32> {
    vec![5, 6]
}

/// Settles a claim.
#[agent(output = bool, tools = [refund])]
fn settler() -> &'static str {
    "Settle."
}

agents!(desk[select, switch, click, cancel, refund], picker[select], canceller[cancel], cashier[refund]);

swarm! {
    Shop(ctx: Visit, log: Log) {
        agents: [desk, picker, canceller, cashier, settler];
        start: desk;
        desk -> settler;
        desk -> till;
        flow till = cashier;
        flow both = picker, canceller;
        flow payouts = amounts -> each refund;
    }
}

fn shop(model: Model) -> (Swarm<Shop>, Conversation<Shop>, Log) {
    let log = Log::default();
    let swarm = Shop::new(model, log.clone());
    let chat =
        swarm.conversation(Visit { selection: Selection { order: "A-1".into() }, clicks: 0 });
    (swarm, chat, log)
}

fn approve_all<S: swarm_core::Declaration>(chat: &mut Conversation<S>) -> usize {
    let pending = chat.pending();
    pending.iter().for_each(|call| chat.approve(call.id()).unwrap());
    pending.len()
}

#[tokio::test(start_paused = true)]
async fn a_call_behind_a_write_is_listed_once_that_write_is_done() {
    let model = script([calls(["cancel", r#"select {"order":"B-2"}"#, "cancel"]), say("Done.")]);
    let (_, mut chat, log) = shop(model.model());
    chat.send("Cancel both.").await.unwrap();
    for shown in ["A-1", "B-2"] {
        assert_eq!(chat.context().selection.order, shown);
        assert_eq!(approve_all(&mut chat), 1);
        chat.proceed().await.unwrap();
    }
    assert_eq!(log.entries(), ["cancel A-1", "cancel B-2"]);
}

#[tokio::test]
async fn an_approval_lapses_when_a_tool_changes_the_part_that_it_reads() {
    let model = script([calls([r#"switch {"order":"B-2"}"#, "cancel"]), say("Done.")]);
    let (swarm, mut chat, log) = shop(model.model());
    let old = chat.send("Cancel.").await.unwrap().pending()[1].clone();
    assert_eq!(approve_all(&mut chat), 2);
    let turn = chat.proceed().await.unwrap();
    let [again] = turn.pending() else { panic!("{:?}", turn.pending()) };
    assert!(log.entries().is_empty());
    assert_eq!(again.call_id(), old.id());

    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    assert_kind!(chat.approve(old.id()).unwrap_err(), ErrorKind::NotPending(_));
    chat.approve(again.id()).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(log.entries(), ["cancel B-2"]);
    let decisions = &chat.history().calls().next_back().unwrap().decisions;
    let verdicts: Vec<_> = decisions.iter().map(|decision| &decision.verdict).collect();
    assert!(matches!(verdicts[..], [Verdict::Approved, Verdict::Lapsed(_), Verdict::Approved]));
}

#[tokio::test]
async fn it_holds_through_a_change_to_another_part_and_an_edit_by_the_application() {
    let (_, mut chat, log) = shop(script([calls(["click", "cancel"]), say("Done.")]).model());
    chat.send("Cancel.").await.unwrap();
    assert_eq!(approve_all(&mut chat), 2);
    chat.context_mut().selection.order = "C-3".into();
    assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Answered);
    assert_eq!(log.entries(), ["cancel C-3"]);
}

#[tokio::test(start_paused = true)]
async fn in_a_parallel_stage_it_runs_on_the_context_that_the_approver_sees() {
    for (delay, touch) in [(1, false), (1, true), (50, false), (50, true)] {
        let model = Paced::new(move |request| {
            let has_called = request.messages.iter().any(|message| !message.calls.is_empty());
            match &*request.agent {
                _ if has_called => (1, Ok(say("Done."))),
                "picker" => (5, Ok(calls([r#"select {"order":"B-2"}"#]))),
                _ => (delay, Ok(calls(["cancel"]))),
            }
        });
        let (_, mut chat, log) = shop(model.model());
        chat.run(Shop::both, "Go.").await.unwrap();
        assert_eq!(chat.context().selection.order, "B-2");
        if touch {
            chat.context_mut();
        }
        assert_eq!(approve_all(&mut chat), 1);
        assert_eq!(chat.proceed().await.unwrap().outcome(), Outcome::Answered);
        assert_eq!(log.entries(), ["cancel B-2"]);
    }
}

const REFUND: &str = r#"refund {"euros":5}"#;

#[tokio::test]
async fn an_approved_call_runs_before_the_next_message() {
    let replies = [calls([REFUND, r#"select {"order":"B-2"}"#]), say("It is on its way.")];
    let model = script(replies);
    let (swarm, mut chat, log) = shop(model.model());
    chat.send("Refund me.").await.unwrap();
    approve_all(&mut chat);
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    let turn = chat.send("Any news?").await.unwrap();
    assert_eq!((log.entries(), statuses(&chat)), (vec!["refund 5".into()], vec![Ran, NotRun]));
    assert_has!(shown(&model.requests()[1]), "Sent 5.");
    assert_eq!(turn.closed_calls().next().unwrap().result, "Sent 5.");
}

#[tokio::test]
async fn an_approved_call_in_a_nested_chat_runs_too_and_its_caller_is_told() {
    let (_, mut chat, log) = shop(script([calls(["till"]), calls([REFUND]), say("Sent.")]).model());
    chat.send("Refund me.").await.unwrap();
    approve_all(&mut chat);
    chat.send("Any news?").await.unwrap();
    assert_eq!(log.entries(), ["refund 5"]);
    assert_has!(results(&chat)[0], "Interrupted", "[result of refund]\nSent 5.");
}

#[tokio::test]
async fn the_model_learns_of_each_decision_in_a_flow_that_a_message_has_stopped() {
    let model = script([say("One is sent.")]);
    let (swarm, mut chat, log) = shop(model.model());
    let pending = chat.run(Shop::payouts, "Pay.").await.unwrap().pending().to_vec();
    chat.approve(pending[0].id()).unwrap();
    chat.reject(pending[1].id(), "a duplicate").unwrap();
    let mut chat = swarm.max_each_items(1).resume(reloaded(&chat)).unwrap();
    chat.send("Any news?").await.unwrap();
    assert_eq!(log.entries(), ["refund 5"]);
    assert_has!(shown(&model.requests()[0]), "Sent 5.", "a duplicate");
}

#[tokio::test]
async fn each_of_many_writers_is_listed_at_most_twice() {
    let (_, mut chat, _) = shop(script([calls(["click"; 20]), say("Done.")]).model());
    chat.send("Click.").await.unwrap();
    let mut approvals = 0;
    while chat.state().is_open() {
        approvals += approve_all(&mut chat);
        chat.proceed().await.unwrap();
    }
    assert_eq!((approvals, chat.context().clicks), (39, 20));
}

#[tokio::test]
async fn an_approval_that_lapses_before_a_message_says_so() {
    let (_, mut chat, _) = shop(script([calls(["click"; 2]), say("Once.")]).model());
    chat.send("Click.").await.unwrap();
    approve_all(&mut chat);
    chat.send("Any news?").await.unwrap();
    let last = chat.history().calls().next_back().unwrap();
    assert!(last.status == NotRun && matches!(last.decisions[1].verdict, Verdict::Lapsed(_)));
}

#[tokio::test]
async fn an_answer_does_not_stand_beside_a_call_that_failed_or_was_rejected() {
    let (yes, no) = (r#"final_answer {"answer":true}"#, r#"final_answer {"answer":false}"#);
    let large = r#"refund {"euros":500}"#;
    for (reply, approved) in [([large, yes], true), ([yes, large], true), ([yes, REFUND], false)] {
        let (_, mut chat, _) = shop(script([to("settler"), calls(reply), calls([no])]).model());
        let id = chat.send("Refund me.").await.unwrap().pending()[0].id().to_owned();
        if approved { chat.approve(&id) } else { chat.reject(&id, "no") }.unwrap();
        assert!(!chat.proceed().await.unwrap().output::<bool>().unwrap());
        assert_has!(results(&chat).concat(), "Not accepted: `refund` did not succeed");
    }
}

/// A desk whose `refund` has these properties, and logs what it gets.
fn deployed(properties: Value, start: &str, model: &ScriptedModel, log: &Log) -> Swarm<Dynamic> {
    let mut builder = SwarmBuilder::<()>::new("Desk");
    let (schema, log) = (json!({ "type": "object", "properties": properties }), log.clone());
    let refund = AnyTool::new("refund", "Refunds.", schema, move |arguments| {
        log.push(arguments.to_string());
        async { Ok(json!("Sent.")) }
    });
    builder.add_tool(refund.approval());
    builder.add_agent(AgentSpec::new("front", "Help.").tools(["refund"]));
    builder.add_agent(AgentSpec::new("office", "Help.").tools(["refund"]));
    builder.start(start).handoffs("front", ["office"]).handoffs("office", ["front"]);
    builder.build(model.model()).unwrap()
}

async fn approved_then_redeployed(properties: Value, start: &str) -> (Conversation<Dynamic>, Log) {
    let (model, log) = (script([calls([REFUND]), say("Done.")]), Log::default());
    let before = deployed(json!({ "euros": { "type": "integer" } }), "front", &model, &log);
    let mut chat = before.conversation(());
    chat.send("Refund me.").await.unwrap();
    approve_all(&mut chat);
    let mut chat = deployed(properties, start, &model, &log).resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    (chat, log)
}

#[tokio::test]
async fn a_renamed_parameter_or_a_tighter_bound_closes_the_call_with_the_cause() {
    let renamed = json!({ "amount": { "type": "integer" } });
    for properties in [renamed, json!({ "euros": { "type": "integer", "maximum": 3 } })] {
        let (chat, log) = approved_then_redeployed(properties, "front").await;
        assert_eq!((log.entries().len(), statuses(&chat)), (0, vec![NotRun]));
        assert_has!(results(&chat)[0], "the tool has changed");
    }
}

#[tokio::test]
async fn a_change_of_start_leaves_the_call_with_its_own_agent() {
    let (chat, log) = approved_then_redeployed(
        json!({ "euros": { "type": "integer", "description": "Reworded." } }),
        "office",
    )
    .await;
    assert_eq!(log.entries(), [r#"{"euros":5}"#]);
    assert_eq!(chat.history().messages().last().unwrap().author, "front");
    assert_eq!(chat.active_agent(), Some("office"));
}

mod second_version {
    use crate::support::*;

    /// Refunds.
    #[tool(approval)]
    async fn refund(euros: u32, #[param(default = 2)] fee: u32, log: &Log) {
        log.push(format!("refund {euros} less {fee}"));
    }

    /// Refunds the whole order without an amount.
    #[tool(approval, name = "refund")]
    async fn renamed(amount: Option<u32>, log: &Log) {
        log.push(format!("refund {amount:?}"));
    }

    /// Helps.
    #[agent(name = "desk", tools = [renamed])]
    fn renaming() -> &'static str {
        "Help."
    }

    /// Helps.
    #[agent(name = "desk")]
    fn bare() -> &'static str {
        "Help."
    }

    agents!(desk[refund]);

    swarm! { pub WithFee(ctx: super::Visit, log: Log) { agents: [desk]; start: desk; } }
    swarm! { pub Renamed(ctx: super::Visit, log: Log) { agents: [renaming]; start: renaming; } }
    swarm! { pub Bare(ctx: super::Visit) { agents: [bare]; start: bare; } }
}

async fn approved_refund() -> swarm_core::State {
    let (_, mut chat, _) = shop(script([calls([REFUND])]).model());
    chat.send("Refund me.").await.unwrap();
    approve_all(&mut chat);
    reloaded(&chat)
}

#[tokio::test]
async fn a_new_parameter_with_a_default_is_shown_before_the_call_runs() {
    let log = Log::default();
    let swarm = second_version::WithFee::new(script([say("Done.")]).model(), log.clone());
    let mut chat = swarm.resume(approved_refund().await).unwrap();
    assert_eq!(chat.proceed().await.unwrap().pending()[0].arguments()["fee"], 2);
    approve_all(&mut chat);
    chat.proceed().await.unwrap();
    assert_eq!(log.entries(), ["refund 5 less 2"]);
}

#[tokio::test]
async fn an_approved_call_of_a_tool_that_is_renamed_inside_or_gone_does_not_run() {
    let (log, model) = (Log::default(), || script([say("Sorry.")]).model());
    let renamed = second_version::Renamed::new(model(), log.clone());
    let mut chat = renamed.resume(approved_refund().await).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!((log.entries().len(), statuses(&chat)), (0, vec![NotRun]));

    let mut chat = second_version::Bare::new(model()).resume(approved_refund().await).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(statuses(&chat), [NotRun]);
}

/// One version of a tool that takes a struct, as an agent's tool and as a step.
macro_rules! with_fields {
    ($version:ident, $context:ty, $($fields:tt)*) => {
        mod $version {
            use super::*;

            #[data]
            #[derive(Debug)]
            pub struct Claim {
                pub order: String,
                $($fields)*
            }

            /// Pays.
            #[tool(approval)]
            async fn pay(claim: Claim, ctx: &$context, log: &Log) {
                log.push(format!("{claim:?} {}", json!(ctx)));
            }

            agents!(desk[pay]);

            swarm! {
                pub Desk(ctx: $context, log: Log) { agents: [desk]; start: desk; flow payout = pay; }
            }
        }
    };
}

fn five() -> u32 {
    5
}

fn five_hundred() -> u32 {
    500
}

#[data]
#[derive(Clone, Default)]
pub struct Discounted {
    clicks: u32,
    selection: Selection,
    #[serde(default = "five")]
    percent: u32,
}

with_fields!(original, Visit, #[serde(default = "five")] pub euros: u32);
with_fields!(other_default, Visit, #[serde(default = "five_hundred")] pub euros: u32);
with_fields!(other_name, Visit, pub amount: Option<u32>);
with_fields!(other_context, Discounted, #[serde(default = "five")] pub euros: u32);

#[tokio::test]
async fn a_change_inside_a_parameter_or_the_context_stops_an_approved_call_or_step() {
    let log = Log::default();
    let done = || Model::from_fn(|_| Ok(say("Done.")));
    for as_step in [false, true] {
        let model = script((!as_step).then(|| calls([r#"pay {"claim":{"order":"A-1"}}"#])));
        let mut chat =
            original::Desk::new(model.model(), log.clone()).conversation(Visit::default());
        if as_step {
            let claim = original::Claim { order: "A-1".into(), euros: 5 };
            chat.run(original::Desk::payout.with(claim), "Pay.").await.unwrap();
        } else {
            chat.send("Pay.").await.unwrap();
        }
        assert_eq!(approve_all(&mut chat), 1);
        _ = other_default::Desk::new(done(), log.clone())
            .resume(reloaded(&chat))
            .unwrap()
            .proceed()
            .await;
        _ = other_context::Desk::new(done(), log.clone())
            .resume(reloaded(&chat))
            .unwrap()
            .proceed()
            .await;
        let mut renamed =
            other_name::Desk::new(done(), log.clone()).resume(reloaded(&chat)).unwrap();
        _ = renamed.proceed().await;
        assert_eq!(log.entries(), [""; 0]);
        if as_step {
            assert_has!(renamed.proceed().await.unwrap_err(), "the tool has changed");
        }
    }
}

#[tokio::test]
async fn any_change_to_a_schema_but_its_wording_stops_an_approved_call() {
    let euros = |schema: Value| json!({ "euros": schema });
    let described = |kind: &str| json!({ "euros": {}, "description": { "type": kind } });
    let cases = [
        (euros(json!({ "type": "integer" })), euros(json!({ "type": "number" }))),
        (euros(json!({ "enum": [5, 6] })), euros(json!({ "enum": [5, 7] }))),
        (euros(json!({ "enum": [5, 6] })), euros(json!({ "enum": [5, 6, 7] }))),
        (described("string"), described("boolean")),
    ];
    for (before, after) in cases {
        let (model, log) = (script([calls([REFUND]), say("Sorry.")]), Log::default());
        let mut chat = deployed(before, "front", &model, &log).conversation(());
        chat.send("Refund me.").await.unwrap();
        approve_all(&mut chat);
        let later = deployed(after.clone(), "front", &model, &log);
        let mut chat = later.resume(reloaded(&chat)).unwrap();
        chat.proceed().await.unwrap();
        assert_eq!((log.entries().len(), statuses(&chat)), (0, vec![NotRun]), "{after}");
    }
}

/// Selects an order, at once if it is a new one.
#[tool(approval = order != "B-2", deferred)]
async fn reserve(order: String, ctx: &mut Selection) {
    ctx.order = order;
}

/// Ends the conversation.
#[tool(approval)]
fn hang_up() -> Goto {
    Goto::end("Bye.")
}

/// Books, if a person agrees.
#[tool(concurrent, approval = async { true }.await)]
fn book() {}

/// Sends a confirmation.
#[tool(concurrent)]
fn confirm(log: &Log) {
    log.push("confirm");
}

/// Archives the selected order, with leave unless it is the new one.
#[tool(approval = ctx.order != "B-2")]
fn archive(ctx: &Selection, log: &Log) {
    log.push(format!("archive {}", ctx.order));
}

/// Ships the selected order.
#[tool(approval, check = if ctx.order.is_empty() { Err(ToolError::new("None.")) } else { Ok(()) })]
fn ship(ctx: &Selection, log: &Log) {
    log.push(format!("ship {}", ctx.order));
}

agents!(teller[select, switch, reserve, cancel, refund, hang_up, book, confirm, archive, ship]);

swarm! {
    Counter(ctx: Visit, log: Log) {
        agents: [teller, picker, cashier];
        start: teller;
        teller -> pick;
        teller -> till;
        flow pick = picker;
        flow till = cashier;
    }
}

async fn paused_at(reply: &[&str], then: &[&str]) -> (Conversation<Counter>, Log) {
    let replies = [calls(reply.iter().copied())].into_iter().chain(then.iter().copied().map(say));
    let log = Log::default();
    let mut chat =
        Counter::new(script(replies).model(), log.clone()).conversation(Visit::default());
    assert_eq!(chat.send("Go.").await.unwrap().outcome(), Outcome::Paused);
    (chat, log)
}

#[tokio::test]
async fn a_later_call_is_listed_early_unless_it_reads_what_may_be_written_first() {
    let (select, reserve) = (r#"select {"order":"B-2"}"#, r#"reserve {"order":"B-2"}"#);
    let cases = [
        (select, REFUND, 2),
        (reserve, "cancel", 1),
        (r#"reserve {"order":"C-3"}"#, REFUND, 2),
        ("pick", "cancel", 1),
        ("till", "cancel", 2),
        ("select {broken", "cancel", 2),
    ];
    for (between, last, listed) in cases {
        let (chat, _) = paused_at(&["cancel", between, last], &[]).await;
        assert_eq!(chat.pending().len(), listed, "{between}");
    }
}

#[tokio::test]
async fn an_approved_call_does_not_run_behind_one_that_ends_the_conversation() {
    for sends in [false, true] {
        let (mut chat, log) = paused_at(&["hang_up", REFUND], &["Hello."][..sends.into()]).await;
        assert_eq!(approve_all(&mut chat), 2);
        if sends { chat.send("Hello?").await } else { chat.proceed().await }.unwrap();
        assert_eq!((log.entries().len(), statuses(&chat)), (0, vec![Ran, NotRun]));
    }
}

#[tokio::test]
async fn a_concurrent_call_does_not_overtake_one_whose_approval_is_being_judged() {
    let (_, log) = paused_at(&["book", "confirm"], &[]).await;
    assert_eq!(log.entries(), [""; 0]);
}

#[tokio::test]
async fn an_undecided_call_is_listed_again_once_its_tool_has_become_external() {
    let desk = |tool: AnyTool<()>, model: ScriptedModel| {
        let mut builder = SwarmBuilder::new("Desk");
        builder.add_tool(tool).add_agent(AgentSpec::new("desk", "Help.").tools(["sign"]));
        builder.start("desk").build(model.model()).unwrap()
    };
    let before = AnyTool::new("sign", "Signs.", json!({}), |_| async { Ok(json!(1)) });
    let mut chat = desk(before.approval(), script([calls(["sign"])])).conversation(());
    chat.send("Sign.").await.unwrap();
    let after = AnyTool::external("sign", "Signs.", json!({}), json!({ "type": "integer" }));
    let mut chat = desk(after, script([])).resume(reloaded(&chat)).unwrap();
    assert!(chat.proceed().await.unwrap().pending()[0].is_external());
}

#[tokio::test]
async fn a_call_whose_approval_has_lapsed_is_listed_again_though_it_would_now_need_none() {
    let (mut chat, log) = paused_at(&[r#"switch {"order":"B-2"}"#, "archive"], &[]).await;
    assert_eq!(approve_all(&mut chat), 2);
    let turn = chat.proceed().await.unwrap();
    assert_eq!((turn.pending().len(), log.entries().len()), (1, 0));
    assert_kind!(turn.output::<String>().unwrap_err(), ErrorKind::Unfinished);
}

#[tokio::test]
async fn what_a_check_said_before_a_pause_does_not_hold_after_it() {
    let (mut chat, _) = paused_at(&[REFUND, "ship"], &[]).await;
    assert_eq!(approve_all(&mut chat), 1);
    chat.context_mut().selection.order = "A-1".into();
    assert_eq!(chat.proceed().await.unwrap().pending()[0].tool(), "ship");
}
