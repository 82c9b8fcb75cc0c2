//! Finding the conversations that a job must carry on.

use swarm_core::Model;
use swarm_core::models::{ModelError, ModelErrorKind};

use crate::database::{Database, until, until_free};
use crate::desk::{self, Journal, Till, desk};
use crate::worker::{Job, Worker};

on_both!(
    only_crashed_turns_and_decided_calls_are_stalled,
    a_conversation_at_its_cap_is_stalled_only_until_its_decided_call_has_run
);

async fn only_crashed_turns_and_decided_calls_are_stalled(database: &Database) {
    let (store, journal) = (database.store().await, Journal(database.file("t")));
    let mut worker = Worker::start(database, "crashed", Job::Work { stop_at: Some(1) });
    worker.wait_for("ready").await;
    worker.kill().await;
    until_free(&store, "crashed").await;

    for (id, message) in [("idle", "hello"), ("paused", "order"), ("deferred", "complain")] {
        desk::open(&store, id, &journal).await.send(message).await.unwrap();
    }
    for (id, message) in [("approved", "order"), ("approved later", "complain")] {
        let mut chat = desk::open(&store.owned_by("kim"), id, &journal).await;
        chat.send(message).await.unwrap();
        chat.approve(chat.pending()[0].id()).unwrap();
        chat.save().await.unwrap();
    }
    let down = Model::from_fn(|_| Err(ModelError::new(ModelErrorKind::Other, "down")));
    let failing = desk(&journal).only_model(down);
    failing.deliver(&store, "failed", Till::default(), "hello").await.unwrap_err();
    let run = desk::open(&store, "running", &journal).await.start("wait, then pay");
    until(async || journal.count("linger") == 1).await;

    let stalled = ["crashed", "approved", "approved later"];
    assert_eq!(store.stalled().await.unwrap(), stalled);
    assert_eq!(store.owned_by("kim").stalled().await.unwrap(), stalled[1..]);
    run.stop().await.unwrap();
    assert_eq!(store.stalled().await.unwrap(), stalled);

    for id in stalled {
        desk::open(&store, id, &journal).await.proceed().await.unwrap();
    }
    assert_eq!(store.stalled().await.unwrap(), [""; 0]);
    assert_eq!((journal.count("refund"), journal.count("compensate")), (1, 1));
}

async fn a_conversation_at_its_cap_is_stalled_only_until_its_decided_call_has_run(
    database: &Database,
) {
    let (store, journal) = (database.store().await, Journal(database.file("t")));
    desk::open(&store, "c1", &journal).await.send("complain").await.unwrap();
    let capped = desk(&journal).max_conversation_requests(1);
    let mut chat = capped.open_existing(&store, "c1").await.unwrap();
    chat.send("hello").await.unwrap_err();
    assert_eq!(store.stalled().await.unwrap(), [""; 0]);

    chat.approve(chat.pending()[0].id()).unwrap();
    chat.save().await.unwrap();
    assert_eq!(store.stalled().await.unwrap(), ["c1"]);
    chat.proceed().await.unwrap_err();
    assert_eq!((store.stalled().await.unwrap().len(), journal.count("compensate")), (0, 1));
}
