//! Regenerating, rewinding and forking, across kills.

use futures_util::{StreamExt, stream};
use swarm_core::Swarm;
use swarm_core::history::CallStatus;
use swarm_core::store::Store;

use crate::database::{Database, until_free};
use crate::desk::{self, Desk, Journal, Till, user_texts};
use crate::worker::{Job, Worker};

on_both!(a_kill_at_each_commit_point_of_an_edit_loses_and_repeats_no_deed);

/// A worker's job. The journal gets each edit that the worker has been told is saved.
pub async fn edit(swarm: &Swarm<Desk>, store: &impl Store, id: &str, journal: &Journal) {
    let mut chat = swarm.open(store, id, Till::default()).await.unwrap();
    chat.send("pay").await.unwrap();
    chat.regenerate().await.unwrap();
    // This turn charges and ships, and then waits for an approval.
    chat.send("order").await.unwrap();
    chat.fork_into(store, format!("{id}-fork")).await.unwrap();
    journal.note("saved fork");
    chat.rewind(chat.history().messages()[0].id).await.unwrap();
    journal.note("saved rewind");
}

async fn a_kill_at_each_commit_point_of_an_edit_loses_and_repeats_no_deed(database: &Database) {
    let store = &database.store().await;
    let start = |id: &str, stop_at| Worker::start(database, id, Job::Edit { stop_at });
    let points = start("whole", None).finish().await.len();
    assert!(points >= 20, "only {points} points");
    let trial = async |point| {
        let id = format!("point-{point}");
        let mut worker = start(&id, Some(point));
        assert_eq!(worker.prints("ready").await, point < points);
        worker.kill().await;
        until_free(store, &id).await;

        let journal = Journal(database.file(&id));
        let charges = journal.count("charge");
        match store.read(&format!("{id}-fork")).await.unwrap() {
            Some(fork) => assert!(user_texts(&fork) == ["pay", "order"] && !fork.is_open(), "{id}"),
            None => assert_eq!(journal.count("saved fork"), 0, "{id}"),
        }
        let mut chat = desk::open(store, &id, &journal).await;
        // The last commit is the rewind's, and the points before and after it are the last two.
        assert_eq!(chat.history().rewinds().len() == 2, point + 1 >= points, "{id}");
        if let Some(first) = chat.history().messages().iter().find(|it| it.text == "pay") {
            chat.rewind(first.id).await.unwrap();
        }
        chat.send("thanks").await.unwrap();

        let state = store.read(&id).await.unwrap().unwrap();
        assert_eq!((user_texts(&state), state.pending()), (vec!["thanks"], vec![]), "{id}");
        let count = |status| {
            state.history().calls().filter(|it| it.name == "charge" && it.status == status).count()
        };
        let (done, unknown) = (count(CallStatus::Ok), count(CallStatus::Interrupted));
        assert!((done..=done + unknown).contains(&charges), "{id}: {charges} charges, {done} kept");
        assert_eq!((chat.context().charges, journal.count("charge")), (done, charges), "{id}");
        assert_eq!(journal.count("refund"), 0, "{id}");
    };
    stream::iter(0..=points).for_each_concurrent(4, trial).await;
}
