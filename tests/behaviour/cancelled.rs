//! What a dropped turn, or a tool that ran out of time, leaves behind.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures_util::FutureExt;
use swarm_core::hooks::{self, At, Point, Refusal};

use crate::memory_store::{Fault, Memory};
use crate::support::*;

/// Takes a thread for a while.
#[tool(timeout = "20ms")]
fn quick(log: &Log) {
    log.push("quick");
}

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Is safe to repeat.
#[tool]
fn charge(_key: &CallKey, log: &Log) {
    log.push(format!("beside {}", RUNNING.fetch_add(1, SeqCst)));
    std::thread::sleep(Duration::from_millis(200));
    RUNNING.fetch_sub(1, SeqCst);
}

/// Is safe to repeat.
#[tool]
async fn book(key: &CallKey, log: &Log) {
    log.push(key.as_str());
    sleep(100).await;
}

/// Bills.
#[agent]
fn billing(invoice: String) -> String {
    format!("Settle {invoice}.")
}

agents!(desk[quick, charge]);

swarm! {
    Desk(ctx: (), log: Log) {
        agents: [desk, billing];
        start: desk;
        desk -> billing;
        flow booking = book;
    }
}

fn slow_desk() -> (Swarm<Desk>, Paced) {
    let model = Paced::new(|_| (100, Ok(say("Hello."))));
    (Desk::new(model.model(), Log::default()), model)
}

#[tokio::test(start_paused = true)]
async fn dropped_requests_count_against_every_cap() {
    type Cap = fn(Swarm<Desk>, u64) -> Swarm<Desk>;
    for cap in [Swarm::max_conversation_requests as Cap, Swarm::max_requests] {
        let (swarm, model) = slow_desk();
        let mut chat = cap(swarm, 2).conversation(());
        cancel_after(50, chat.send("Hi.")).await;
        cancel_after(50, chat.proceed()).await;
        assert_kind!(chat.proceed().await.unwrap_err(), ErrorKind::Limit { .. });
        assert_eq!((model.requests().len(), chat.usage().requests), (2, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn compacting_keeps_to_the_caps() {
    let (swarm, model) = slow_desk();
    let mut chat = swarm.max_conversation_requests(2).conversation(());
    chat.send("Hi.").await.unwrap();
    cancel_after(50, chat.compact(0)).await;
    assert_kind!(chat.compact(0).await.unwrap_err(), ErrorKind::Limit { .. });
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_conversation_does_not_come_back() {
    for millis in [0, 50] {
        let (swarm, store) = (slow_desk().0, Memory::default());
        let mut chat = swarm.open(&store, "deleted", ()).await.unwrap();
        cancel_after(millis, chat.send("Hi.")).await;
        store.delete("deleted");
        sleep(1_000).await;
        assert_eq!(store.text("deleted"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_conversation_that_is_reopened_at_once_takes_a_message() {
    let (swarm, store) = (slow_desk().0, Memory::default());
    let mut chat = swarm.open(&store, "reopened", ()).await.unwrap();
    cancel_after(50, drain(chat.stream("Hi."))).await;
    let mut chat = swarm.open(&store, "reopened", ()).await.unwrap();
    assert_eq!(chat.send("Hello?").await.unwrap().text(), "Hello.");
}

struct SlowRecorder(Log);

impl hooks::Hook<()> for SlowRecorder {
    async fn on(&self, point: Point<'_, '_>, _: At<'_, ()>) -> Result<(), Refusal> {
        if let Point::Turn(turn) = point {
            sleep(3).await;
            self.0.push(&turn.transcript()[0].text);
        }
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn the_turn_hook_runs_once_for_each_finished_turn_wherever_it_is_dropped() {
    for millis in 99..108 {
        let (log, store) = (Log::default(), Memory::default());
        let swarm = slow_desk().0.hook(SlowRecorder(log.clone()));
        let mut chat = swarm.open(&store, "hooked", ()).await.unwrap();
        _ = tokio::time::timeout(Duration::from_millis(millis), chat.send("Hi.")).await;
        sleep(1_000).await;
        let is_finished = !swarm.open(&store, "hooked", ()).await.unwrap().state().is_open();
        assert_eq!(log.entries().len(), usize::from(is_finished), "after {millis} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_whose_last_commit_failed_reaches_its_hook_with_the_next() {
    let (log, store) = (Log::default(), Memory::default());
    let swarm = slow_desk().0.hook(SlowRecorder(log.clone()));
    let mut chat = swarm.open(&store, "late", ()).await.unwrap();
    store.set_fault(Some((2, Fault::Fails)));
    chat.send("First.").await.unwrap_err();
    assert!(log.entries().is_empty());
    chat.send("Second.").await.unwrap();
    assert_eq!(log.entries(), ["First.", "Second."]);
}

#[tokio::test(start_paused = true)]
async fn proceed_never_gives_the_answer_of_an_earlier_turn() {
    let (swarm, store) = (slow_desk().0, Memory::default());
    let mut chat = swarm.open(&store, "earlier", ()).await.unwrap();
    store.set_fault(Some((2, Fault::Fails)));
    chat.send("First.").await.unwrap_err();
    cancel_after(0, chat.send("Second.")).await;
    assert_eq!(chat.proceed().await.unwrap().transcript()[0].text, "Second.");
}

struct SlowAtCalls;

impl hooks::Hook<()> for SlowAtCalls {
    async fn on(&self, point: Point<'_, '_>, _: At<'_, ()>) -> Result<(), Refusal> {
        sleep(if matches!(point, Point::Call { .. }) { 100 } else { 0 }).await;
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_in_its_hook_has_not_started() {
    let swarm = Desk::new(script([calls(["quick"])]).model(), Log::default());
    let mut chat = swarm.hook(SlowAtCalls).conversation(());
    cancel_after(50, chat.send("Hi.")).await;
    assert_eq!(chat.state().open_reply().unwrap().calls[0].started, None);
}

#[test]
fn a_sync_tool_that_times_out_in_the_queue_never_runs() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let (runtime, log) =
        (runtime.enable_time().max_blocking_threads(1).build().unwrap(), Log::default());
    runtime.block_on(async {
        let (release, held) = std::sync::mpsc::channel::<()>();
        let holder = tokio::task::spawn_blocking(move || held.recv());
        let model = script([calls(["quick"]), say("Later.")]);
        let mut chat = Desk::new(model.model(), log.clone()).conversation(());
        chat.send("Hi.").await.unwrap();
        assert_eq!(statuses(&chat), [CallStatus::NotRun]);
        drop(release);
        _ = holder.await;
        tokio::task::spawn_blocking(|| ()).await.unwrap();
    });
    assert!(log.entries().is_empty());
}

#[tokio::test]
async fn a_keyed_tool_is_not_started_beside_its_first_copy() {
    let (model, log) = (script([calls(["charge"]), say("Done.")]), Log::default());
    let mut chat = Desk::new(model.model(), log.clone()).conversation(());
    let mut turn = Box::pin(chat.send("Pay."));
    while log.entries().is_empty() {
        assert!(turn.as_mut().now_or_never().is_none());
        sleep(1).await;
    }
    drop(turn);
    chat.proceed().await.unwrap();
    assert_eq!(log.entries(), ["beside 0", "beside 0"]);
}

#[tokio::test(start_paused = true)]
async fn a_tool_step_keeps_its_key_when_a_hook_refuses_its_retry() {
    let (log, calls) = (Log::default(), AtomicUsize::new(0));
    let refuse_second = hooks::from_fn(move |point, _: At<'_, ()>| match point {
        Point::Call { .. } if calls.fetch_add(1, SeqCst) == 1 => Err(Refusal::new("not now")),
        _ => Ok(()),
    });
    let mut chat = Desk::new(script([]).model(), log.clone()).hook(refuse_second).conversation(());
    cancel_after(50, chat.run(Desk::booking, "Book.")).await;
    assert_has!(chat.proceed().await.unwrap_err(), "the outcome is unknown");
    chat.proceed().await.unwrap();
    let [first, second] = &log.entries()[..] else { panic!("{:?}", log.entries()) };
    assert_eq!(first, second);
}

#[tokio::test]
async fn a_hooks_panic_at_a_request_leaves_the_agent_its_payload() {
    let requests = AtomicUsize::new(0);
    let panic_once = hooks::from_fn(move |point, _: At<'_, ()>| {
        if matches!(point, Point::Request(_)) && requests.fetch_add(1, SeqCst) == 1 {
            std::panic::resume_unwind(Box::new("boom"));
        }
        Ok(())
    });
    let model = script([call("transfer_to_billing", json!({ "invoice": "A-1" })), say("Paid.")]);
    let mut chat = Desk::new(model.model(), Log::default()).hook(panic_once).conversation(());
    assert_kind!(chat.send("My bill.").await.unwrap_err(), ErrorKind::Panic { .. });
    assert_eq!(chat.proceed().await.unwrap().agent(), "billing");
    assert_has!(model.requests()[1].instructions, "Settle A-1.");
}
