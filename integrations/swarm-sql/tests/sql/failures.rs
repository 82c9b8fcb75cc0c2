//! Writes that fail, and a server that restarts.

use std::time::Duration;

use sqlx::{Connection, Executor, PgConnection};
use swarm_core::ErrorKind;

use crate::database::{Database, SERVER, assert_says, until};
use crate::desk::{self, Journal, Till, assert_worked_through, desk, work};

on_both!(a_failed_write_is_an_error_and_the_conversation_proceeds);

/// Fails each commit in turn, and carries on both with the same handle and with a new one.
async fn a_failed_write_is_an_error_and_the_conversation_proceeds(database: &Database) {
    let store = database.store().await;
    for (revision, reopen) in (2..=12).flat_map(|revision| [(revision, false), (revision, true)]) {
        let id = format!("revision-{revision}-{reopen}");
        let journal = Journal(database.file(&id));
        let swarm = desk(&journal).lease(Duration::from_millis(50));
        let mut chat = swarm.open(&store, &id, Till::default()).await.unwrap();
        database
            .fail("UPDATE ON swarm_conversations", &format!("NEW.revision >= {revision}"))
            .await;

        let error = work(&mut chat, &journal).await.unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Store(_)), "{id}: {error}");
        assert_says(error, "the disk is full");
        let stored = store.read(&id).await.unwrap().unwrap();
        for tool in ["charge", "ship", "refund"].into_iter().filter(|t| journal.count(t) > 0) {
            let calls = desk::calls(&stored);
            let recorded = calls.iter().any(|call| call.name == tool && call.started.is_some());
            assert!(recorded, "{id}: `{tool}` started unrecorded");
        }

        database.mend().await;
        if reopen {
            desk::take_over(&swarm, &store, &id, &journal).await;
        } else {
            work(&mut chat, &journal).await.unwrap();
            let failed = desk::calls(chat.state()).into_iter().find(|call| call.status.is_error());
            assert_eq!(failed, None, "{id}: the handle knew every outcome");
        }
        assert_worked_through(&store.read(&id).await.unwrap().unwrap(), &journal, &id);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/databases"]
async fn postgres_restarts_in_mid_turn() {
    let _alone = SERVER.write().await;
    let database = Database::postgres().await;
    let (store, journal) = (database.store().await, Journal(database.file("t")));
    let swarm = desk(&journal).lease(Duration::from_secs(3600));
    let mut chat = swarm.open(&store, "t", Till::default()).await.unwrap();
    let restart = async {
        until(async || journal.count("linger") > 0).await;
        // A lock holds the next commit, so that the restart is sure to catch it under way.
        let mut blocker = PgConnection::connect(&database.url).await.unwrap();
        blocker.execute("BEGIN; SELECT FROM swarm_conversations FOR UPDATE").await.unwrap();
        journal.note("go on");
        until(async || database.count("pg_locks WHERE NOT granted").await > 0).await;
        let mut pg_ctl = tokio::process::Command::new(std::env::var("SWARM_TEST_PG_CTL").unwrap());
        assert!(pg_ctl.args(["restart", "-m", "immediate"]).status().await.unwrap().success());
    };
    let (sent, ()) = tokio::join!(chat.send("wait, then pay"), restart);
    assert!(matches!(sent.unwrap_err().kind(), ErrorKind::Store(_)));
    assert_eq!(journal.count("charge"), 0);

    until(async || chat.proceed().await.is_ok()).await;
    assert_eq!((journal.count("linger"), journal.count("charge")), (1, 1));
    let stored = database.store().await.read("t").await.unwrap().unwrap();
    assert_eq!(stored.history(), chat.history());
    assert!(!stored.is_open() && stored.history().calls().all(|call| !call.status.is_error()));
}
