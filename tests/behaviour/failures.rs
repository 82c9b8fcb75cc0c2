//! Failing tools, failing models and cancelled turns.

use std::sync::Barrier;

use CallStatus::{Failed, Interrupted, NotRun, Ok as Ran, TimedOut};
use tokio::time::Instant;

use crate::support::*;

#[data]
#[derive(Clone, Default)]
struct Ledger {
    writes: Vec<String>,
    broken: String,
}

/// Writes, and then behaves as it is told.
#[tool]
async fn act(how: &str, ctx: &mut Ledger, log: &Log) -> Result<&'static str, ToolError> {
    ctx.writes.push(how.into());
    log.push(how);
    match how {
        "refuse" => return Err(ToolError::new("No such bike.")),
        "fail" => Err(std::io::Error::other("password for db-7 rejected"))?,
        "panic" => panic!("index 7 of db-7"),
        "hang" => std::future::pending().await,
        "slow" => sleep(1000).await,
        _ => {}
    }
    log.push(format!("{how} done"));
    Ok("Done.")
}

/// Never returns.
#[tool(timeout = "100ms")]
async fn stall() {
    std::future::pending().await
}

/// Panics on its thread.
#[tool]
fn crash(ctx: &mut Ledger) {
    ctx.writes.push("crash".into());
    panic!("on the blocking pool");
}

/// Blocks its thread until the test lets go.
#[tool(timeout = "20ms")]
fn block(gate: &std::sync::Arc<Barrier>) {
    gate.wait();
}

/// Is safe to repeat.
#[tool]
async fn pay(key: &CallKey, log: &Log) -> &'static str {
    log.push(key.as_str());
    sleep(1000).await;
    "Paid."
}

/// Serves.
#[agent(tools = [act, stall, crash, pay])]
fn desk(ctx: &Ledger) -> &'static str {
    assert!(ctx.broken != "instructions", "no template");
    "Serve."
}

agents!(closer, blocker[block, act]);

fn judged(ledger: &Ledger) -> bool {
    assert!(ledger.broken != "guard", "no verdict");
    true
}

swarm! {
    Shop(ctx: Ledger, log: Log) {
        agents: [desk, closer];
        start: desk;
        desk -> closer if judged(ctx);
        desk then closer;
    }
}

swarm! {
    Stuck(ctx: Ledger, log: Log, gate: std::sync::Arc<Barrier>) { agents: [blocker]; start: blocker; }
}

fn acts(hows: &[&str]) -> Reply {
    hows.iter().fold(Reply::default(), |reply, how| reply.and_call("act", json!({ "how": how })))
}

/// These replies, and then an answer by each agent.
fn shop(replies: impl IntoIterator<Item = Reply>) -> (Swarm<Shop>, Conversation<Shop>, Log) {
    let (model, log) = (script(replies).then(say("Served.")).then(say("Closed.")), Log::default());
    let swarm = Shop::new(model.model(), log.clone());
    (swarm.clone(), swarm.conversation(Ledger::default()), log)
}

#[tokio::test(start_paused = true)]
async fn writes_are_kept_only_when_a_tool_returns() {
    let (_, mut chat, _) = shop([acts(&["refuse", "panic", "fail", "hang", "work"])]);
    let began = Instant::now();
    chat.send("Go.").await.unwrap();
    assert_eq!(began.elapsed().as_secs(), 600);
    assert_eq!(statuses(&chat), [Failed, Failed, Failed, TimedOut, Ran]);
    assert_eq!(chat.context().writes, ["refuse", "fail", "work"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_and_a_timeout_leave_the_next_call_working() {
    let (_, mut chat, _) = shop([calls(["crash", "stall", r#"act {"how":"work"}"#])]);
    assert_eq!(chat.send("Go.").await.unwrap().text(), "Closed.");
    assert_eq!(statuses(&chat), [Failed, TimedOut, Ran]);
    assert_has!(results(&chat)[1], "outcome", "unknown");
    assert_eq!(chat.context().writes, ["work"]);
}

#[tokio::test]
async fn only_a_tool_error_reaches_the_model_and_the_rest_goes_to_events() {
    let (_, mut chat, _) = shop([acts(&["refuse", "fail", "panic"])]);
    let (events, _) = drain(chat.stream("Go.")).await;
    let failed = "Error: the tool failed.";
    assert_eq!(results(&chat), ["Error: No such bike.", failed, failed]);
    assert_lacks!(saved(&chat), "db-7");
    assert_has!(format!("{events:?}"), "password for db-7 rejected", "index 7 of db-7");
}

#[tokio::test]
async fn a_sync_tools_timeout_fails_the_turn_so_that_nothing_overlaps_it() {
    let model = script([calls(["block", r#"act {"how":"work"}"#]), say("Done.")]);
    let (log, gate) = (Log::default(), std::sync::Arc::new(Barrier::new(2)));
    let swarm = Stuck::new(model.model(), log.clone(), gate.clone());
    let mut chat = swarm.conversation(Ledger::default());
    let failure = chat.send("Go.").await;
    let overlapped = log.entries();
    gate.wait();
    assert_kind!(failure.unwrap_err(), ErrorKind::ToolStillRunning(tool) if tool == "block");
    assert!(overlapped.is_empty());

    chat.proceed().await.unwrap();
    assert_eq!(statuses(&chat), [TimedOut, Ran]);
}

#[tokio::test]
async fn a_cut_or_refused_reply_triggers_no_then_and_can_be_tried_again() {
    for kind in [ModelErrorKind::Length, ModelErrorKind::Refusal, ModelErrorKind::Cut] {
        let failure = ModelError::new(kind, "no").with_usage(say("").with_usage(7, 3).usage);
        let model = script([]).then_error(failure).then(say("Served.")).then(say("Closed."));
        let mut chat = Shop::new(model.model(), Log::default()).conversation(Ledger::default());
        let error = chat.send("Go.").await.unwrap_err();
        assert_kind!(error, ErrorKind::Model(error) if error.kind() == kind);
        assert_eq!((chat.history().messages().len(), chat.usage().total_tokens()), (1, 10));
        chat.proceed().await.unwrap();
        assert_eq!(speakers(&model), "desk desk closer");
    }
}

#[tokio::test]
async fn empty_replies_are_retried_and_then_an_error() {
    let (_, mut chat, _) = shop(["", " \n", "", "", ""].map(say));
    let error = chat.send("Go.").await.unwrap_err();
    assert_kind!(error, ErrorKind::Model(error) if error.kind() == ModelErrorKind::Empty);
    assert_eq!(chat.proceed().await.unwrap().messages().len(), 2);
}

#[tokio::test]
async fn a_panic_in_a_guard_or_in_instructions_is_a_typed_error() {
    for (broken, culprit, said) in
        [("guard", "judged(ctx)", "no verdict"), ("instructions", "`desk`", "no template")]
    {
        let (_, mut chat, _) = shop([]);
        chat.context_mut().broken = broken.into();
        let error = chat.send("Go.").await.unwrap_err();
        assert_kind!(error, ErrorKind::Panic { .. });
        assert_has!(error, culprit, said);
        assert_eq!(chat.usage().requests, 0);

        chat.context_mut().broken.clear();
        assert_eq!(chat.proceed().await.unwrap().text(), "Closed.");
    }
}

#[tokio::test]
async fn proceeding_with_nothing_open_makes_no_request() {
    let (_, mut chat, _) = shop([]);
    assert_kind!(chat.proceed().await.unwrap_err(), ErrorKind::NothingOpen);
    chat.send("Go.").await.unwrap();
    assert_kind!(drain(chat.stream_proceed()).await.1.unwrap(), ErrorKind::NothingOpen);
}

#[tokio::test(start_paused = true)]
async fn a_new_message_closes_a_cancelled_turn() {
    for streaming in [false, true] {
        let reply = acts(&["reserve", "slow", "later"]).and_handoff("closer").with_usage(5, 5);
        let (_, mut chat, log) = shop([reply]);
        match streaming {
            true => cancel_after(500, drain(chat.stream("Go."))).await,
            false => cancel_after(500, chat.send("Go.")).await,
        }
        sleep(5000).await;
        assert_eq!(chat.usage().total_tokens(), 10);

        chat.send("Never mind.").await.unwrap();
        assert_eq!(statuses(&chat), [Ran, Interrupted, NotRun, NotRun]);
        assert_has!(results(&chat)[1], "unknown");
        assert_eq!(log.entries(), ["reserve", "reserve done", "slow"]);
        assert_eq!(chat.context().writes, ["reserve"]);
        assert_eq!(chat.history().messages()[2].text, "Never mind.");
    }
}

#[tokio::test(start_paused = true)]
async fn proceeding_after_a_crash_repeats_no_call() {
    let (swarm, mut chat, _) = shop([acts(&["reserve", "slow", "later"])]);
    cancel_after(500, chat.send("Go.")).await;
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(statuses(&chat), [Ran, Interrupted, Ran]);
    assert_eq!(chat.context().writes, ["reserve", "later"]);
}

#[tokio::test(start_paused = true)]
async fn a_keyed_call_runs_again_with_the_same_key() {
    let (swarm, mut chat, log) = shop([calls(["pay", "pay"])]);
    cancel_after(500, chat.send("Go.")).await;
    cancel_after(500, chat.proceed()).await;
    let mut chat = swarm.resume(reloaded(&chat)).unwrap();
    chat.proceed().await.unwrap();

    assert_eq!(results(&chat), ["Paid."; 2]);
    let keys = log.entries();
    assert!(keys.len() == 4 && keys[0] == keys[1] && keys[1] == keys[2] && keys[2] != keys[3]);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_request_keeps_the_users_message() {
    let model = Paced::new(|_| (100, Ok(say("Here."))));
    let mut chat = Shop::new(model.model(), Log::default()).conversation(Ledger::default());
    cancel_after(50, chat.send("First.")).await;
    chat.send("Second.").await.unwrap();
    assert_eq!(shown(&model.requests()[1]), "First.\nSecond.");
}
