//! Notices, steering and stops, across processes and kills.

use futures_util::{StreamExt, stream};
use swarm_core::Swarm;
use swarm_core::history::{CallStatus, Role};
use swarm_core::store::{Status, Store};
use swarm_sql::Listing;

use crate::database::{Database, until, until_free};
use crate::desk::{self, Desk, Journal, Till};
use crate::worker::{Job, Worker};

on_both!(
    a_turn_is_stopped_from_another_process,
    a_kill_at_each_commit_point_loses_no_notice_steering_or_stop,
);

async fn a_turn_is_stopped_from_another_process(database: &Database) {
    let (store, journal) = (database.store().await, Journal(database.file("t")));
    let mut worker = Worker::start(database, "t", Job::Send("wait, then pay".into()));
    worker.wait_for("ready").await;
    worker.go().await;
    until(async || journal.count("linger") == 1).await;

    assert!(store.stop("t").await.unwrap());
    let page = store.list(Listing::with_status(Status::Stopped)).await.unwrap();
    assert!(!page.conversations[0].running);
    let mut chat = desk::open(&store, "t", &journal).await;
    chat.send("hello").await.unwrap();
    let statuses: Vec<_> = chat.history().calls().map(|call| call.status).collect();
    assert_eq!(statuses, [CallStatus::Interrupted, CallStatus::NotRun]);
    assert_eq!(worker.finish().await, ["Stopped"]);
    assert!(!store.stop("t").await.unwrap());
}

/// A worker's job. The journal gets each thing that the worker has been told is saved.
pub async fn interrupt(swarm: &Swarm<Desk>, store: &impl Store, id: &str, journal: &Journal) {
    let mut chat = swarm.open(store, id, Till::default()).await.unwrap();
    chat.send("hello").await.unwrap();
    chat.notify("news").await.unwrap();
    journal.note("saved news");
    let run = chat.start("wait, then pay");
    until(async || journal.count("linger") == 1).await;
    run.steer("in red").await.unwrap();
    journal.note("saved in red");
    run.handle().notify("sold out").await.unwrap();
    journal.note("saved sold out");
    run.stop().await.unwrap();
}

async fn a_kill_at_each_commit_point_loses_no_notice_steering_or_stop(database: &Database) {
    let store = &database.store().await;
    let start = |id: &str, stop_at| Worker::start(database, id, Job::Interrupt { stop_at });
    let points = start("whole", None).finish().await.len();
    assert!(points >= 18, "only {points} points");
    let trial = async |point| {
        let id = format!("point-{point}");
        let mut worker = start(&id, Some(point));
        assert_eq!(worker.prints("ready").await, point < points);
        worker.kill().await;

        let journal = Journal(database.file(&id));
        journal.note("go on");
        until_free(store, &id).await;
        let mut chat = desk::open(store, &id, &journal).await;
        // The last commit is the stop's, and the points before and after it are the last two.
        assert_eq!(chat.state().is_stopped(), point + 1 >= points, "{id}");
        chat.send("thanks").await.unwrap();

        let messages = chat.history().messages().iter().filter(|it| it.role != Role::Agent);
        let texts: Vec<_> = messages.map(|message| message.text.as_str()).collect();
        let order = ["hello", "news", "wait, then pay", "in red", "sold out"];
        assert!(order.starts_with(&texts[..texts.len() - 1]), "{id}: {texts:?}");
        for line in journal.lines("saved") {
            assert!(texts.contains(&&line["saved ".len()..]), "{id}: {line}, but {texts:?}");
        }
        assert!(journal.count("linger") <= 1 && journal.count("charge") == 0, "{id}");
    };
    stream::iter(0..=points).for_each_concurrent(4, trial).await;
}
