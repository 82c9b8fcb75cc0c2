//! Conversations that save themselves, in a store that fails, loses answers and is raced.

use swarm_core::store::Store;

use crate::memory_store::{Fault, Memory, own_id};
use crate::support::*;

/// Works for a while, once the store knows of it.
#[tool]
async fn work(name: &str, ms: u64, ctx: &mut u32, log: &Log, store: &Memory) {
    let state = store.load(&own_id()).await.unwrap().unwrap().state().unwrap();
    let recorded = state.open_reply().unwrap().calls.iter().find(|c| c.arguments.contains(name));
    log.push(if recorded.unwrap().started.is_some() { name } else { "unrecorded" });
    sleep(ms).await;
    *ctx += 1;
}

/// Refunds.
#[tool(approval)]
async fn refund(log: &Log) {
    log.push("refund");
    sleep(50).await;
}

/// Runs beside others.
#[tool(concurrent)]
async fn glance() {}

agents!(desk[work, refund, glance], left, right);

swarm! { Pair() { agents: [left, right]; flow both = left, right; } }

swarm! { Shop(ctx: u32, log: Log, store: Memory) { agents: [desk]; start: desk; } }

struct Site {
    swarm: Swarm<Shop>,
    store: Memory,
    log: Log,
}

impl Site {
    /// The model makes the calls that the user's message lists, and then answers.
    fn new() -> Self {
        let model = Model::from_fn(|request| {
            let last = request.messages.last().unwrap();
            Ok(if last.role == Role::User { calls(last.text.lines()) } else { say("Done.") })
        });
        let (store, log) = (Memory::default(), Log::default());
        Self { swarm: Shop::new(model, log.clone(), store.clone()), store, log }
    }

    async fn open(&self) -> Conversation<Shop> {
        self.swarm.open(&self.store, own_id(), 0).await.unwrap()
    }
}

async fn after<T>(millis: u64, action: impl Future<Output = T>) -> T {
    sleep(millis).await;
    action.await
}

fn job(name: &str, ms: u64) -> String {
    format!("work {}\n", json!({ "name": name, "ms": ms }))
}

#[tokio::test(start_paused = true)]
async fn of_two_workers_one_commits_and_the_other_changes_nothing() {
    let site = Site::new();
    site.open().await.send(job("one", 5)).await.unwrap();
    let (mut first, mut second) = (site.open().await, site.open().await);
    let before = saved(&second);

    let (won, lost) =
        tokio::join!(first.send(job("two", 5)), after(2, second.send(job("three", 5))));
    won.unwrap();
    assert_kind!(lost.unwrap_err(), ErrorKind::Busy);
    assert_kind!(second.send(job("three", 5)).await.unwrap_err(), ErrorKind::Conflict);
    assert_eq!(saved(&second), before);
    assert_eq!(site.log.entries(), ["one", "two"]);
    assert_eq!(saved(&site.open().await), saved(&first));
}

#[tokio::test(start_paused = true)]
async fn a_pause_is_claimed_once() {
    let site = Site::new();
    site.open().await.send("refund").await.unwrap();
    let mut workers = [site.open().await, site.open().await, site.open().await];
    workers.iter_mut().for_each(|chat| chat.approve(chat.pending()[0].id()).unwrap());
    let [first, second, late] = &mut workers;

    let (won, lost) = tokio::join!(first.proceed(), after(2, second.proceed()));
    assert_eq!(won.unwrap().text(), "Done.");
    assert_kind!(lost.unwrap_err(), ErrorKind::Busy);
    assert_kind!(late.proceed().await.unwrap_err(), ErrorKind::Conflict);
    assert_eq!(site.log.entries(), ["refund"]);
}

#[tokio::test(start_paused = true)]
async fn a_rejection_cannot_be_overturned_from_an_old_copy() {
    let site = Site::new();
    let id = site.open().await.send("refund").await.unwrap().pending()[0].id().to_owned();
    let (mut first, mut old) = (site.open().await, site.open().await);
    first.reject(&id, "no").unwrap();
    first.proceed().await.unwrap();

    old.approve(&id).unwrap();
    assert_kind!(old.proceed().await.unwrap_err(), ErrorKind::Conflict);
    assert_kind!(site.open().await.approve(&id).unwrap_err(), ErrorKind::NotPending(_));
    assert!(site.log.entries().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_long_turn_keeps_its_lease() {
    let site = Site::new();
    let mut chat = site.open().await;
    let intruder = after(100_000, async { site.open().await.proceed().await });
    let (turn, intrusion) = tokio::join!(chat.send(job("long", 200_000)), intruder);
    assert_kind!(intrusion.unwrap_err(), ErrorKind::Busy);
    assert_eq!((turn.unwrap().text(), *chat.context()), ("Done.", 1));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_turn_frees_its_lease_at_once() {
    let site = Site::new();
    cancel_after(100, site.open().await.send(job("one", 5) + &job("two", 500))).await;
    sleep(5).await;
    let mut chat = site.open().await;
    chat.proceed().await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Ok, CallStatus::Interrupted]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_cancelled_at_any_moment_goes_on_in_the_same_worker() {
    for millis in 0..12 {
        let site = Site::new();
        let mut chat = site.open().await;
        cancel_after(millis, chat.send(job("one", 4) + &job("two", 4))).await;
        match chat.proceed().await {
            Ok(turn) => assert_eq!(turn.text(), "Done."),
            Err(error) => panic!("after {millis} ms: {error}"),
        }
        sleep(5).await;
        assert_eq!(site.log.entries(), ["one", "two"], "after {millis} ms");
        assert_eq!(saved(&site.open().await), saved(&chat));
    }
}

/// Request, two tools, request, end.
const COMMITS: usize = 5;

#[tokio::test(start_paused = true)]
async fn after_any_failed_write_the_conversation_proceeds_with_nothing_lost() {
    for fault in [Fault::Fails, Fault::LosesItsAnswer] {
        for at in 1..=COMMITS {
            let site = Site::new();
            site.store.set_fault(Some((at, fault)));
            let mut chat = site.open().await;
            let error = chat.send(job("one", 5) + &job("two", 5)).await.unwrap_err();
            assert_kind!(error, ErrorKind::Store(_));
            assert_has!(error, "the disk is full");

            assert_eq!(chat.proceed().await.unwrap().text(), "Done.", "{fault:?} at {at}");
            assert_eq!(site.log.entries(), ["one", "two"], "{fault:?} at {at}");
            assert_eq!((*chat.context(), chat.history().messages().len()), (2, 3));
            assert_eq!(saved(&site.open().await), saved(&chat));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_death_at_any_commit_the_lease_lapses_and_no_tool_runs_twice() {
    for at in 2..=COMMITS {
        let site = Site::new();
        site.store.set_fault(Some((at, Fault::Dies)));
        site.open().await.send(job("one", 5) + &job("two", 5)).await.unwrap_err();
        site.store.set_fault(None);
        assert_kind!(site.open().await.proceed().await.unwrap_err(), ErrorKind::Busy);

        sleep(15_000).await;
        let mut chat = site.open().await;
        assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
        assert_eq!(site.log.entries(), ["one", "two"], "at {at}");
        let unknown = statuses(&chat).iter().position(|status| *status == CallStatus::Interrupted);
        assert_eq!(unknown, [None, Some(0), Some(1), None][at - 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn concurrent_calls_that_a_failed_write_held_back_all_run_later() {
    let site = Site::new();
    site.store.set_fault(Some((2, Fault::Fails)));
    let mut chat = site.open().await;
    chat.send("glance\nglance\nglance").await.unwrap_err();
    chat.proceed().await.unwrap();
    assert_eq!(statuses(&chat), [CallStatus::Ok; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_finishes_after_a_failed_write_is_saved_whole() {
    let model = Paced::new(|request| (request.agent.len() as u64 * 10, Ok(say("Done."))));
    let (swarm, store) = (Pair::new(model.model()), Memory::default());
    store.set_fault(Some((2, Fault::Fails)));
    let mut chat = swarm.open(&store, own_id(), ()).await.unwrap();
    assert_eq!(chat.run(Pair::both, "Go.").await.unwrap().outputs().len(), 2);
    assert_eq!(saved(&swarm.open(&store, own_id(), ()).await.unwrap()), saved(&chat));
}

#[tokio::test(start_paused = true)]
async fn opening_waits_for_the_save_of_a_cancelled_turn_only_in_the_same_store() {
    let (site, elsewhere) = (Site::new(), Site::new());
    elsewhere.open().await.send(job("one", 5)).await.unwrap();
    cancel_after(100, site.open().await.send(job("one", 500))).await;
    let cancelled = tokio::time::Instant::now();
    elsewhere.open().await;
    assert!(cancelled.elapsed().is_zero());
    site.open().await.proceed().await.unwrap();
}
