//! Trying a new version against all that is stored.

use std::path::Path;

use swarm_core::prelude::*;
use swarm_sql::check_upgrade;

use crate::database::{Database, assert_says};
use crate::desk::{Journal, Till, desk, open};

on_both!(the_check_reports_failures_and_lapses_and_writes_nothing);

/// Serves the customer, and no longer refunds.
#[agent]
fn clerk() -> &'static str {
    "Serve."
}

swarm! {
    Later(ctx: Till) { agents: [clerk]; start: clerk; }
}

fn later() -> Swarm<Later> {
    Later::new(Model::from_fn(|_| unreachable!("the check asks no model")))
}

async fn the_check_reports_failures_and_lapses_and_writes_nothing(database: &Database) {
    let (store, journal) = (database.store().await, Journal(database.file("journal")));
    for (id, text) in [("idle", "hello"), ("waiting\u{1b}[2J", "order"), ("damaged", "hello")] {
        open(&store.owned_by(id), id, &journal).await.send(text).await.unwrap();
    }
    assert!(check_upgrade(&database.url, &desk(&journal)).await.unwrap().is_clean());
    database.execute("UPDATE swarm_conversations SET head = '{' WHERE id = 'damaged'").await;
    database
        .execute(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
             INSERT INTO swarm_conversations (id, revision, writer, status, created, updated, head)
             SELECT 'copy ' || i, 1, 'w', 'idle', 0, 0, replace(head, '\"records\":2', '\"records\":0')
             FROM n, swarm_conversations WHERE id = 'idle'",
        )
        .await;
    database.fail("UPDATE ON swarm_conversations", "true").await;

    let report = check_upgrade(&database.url, &later()).await.unwrap();
    let text = report.to_string();
    assert_says(&text, "checked: 603, cannot be opened: 1, calls that lapse: 1\n\"damaged\": ");
    assert_says(&text, "would not run: the tool `refund` no longer exists");
    assert!(!report.is_clean() && !text.contains('\u{1b}'));
    assert_eq!(store.read(&report.lapses[0].0).await.unwrap().unwrap().pending().len(), 1);
}

#[tokio::test]
async fn the_check_leaves_a_released_file_as_it_is_and_creates_none() {
    let database = Database::sqlite();
    assert_says(check_upgrade(&database.url, &later()).await.unwrap_err(), "cannot open");
    assert!(!database.file("desk.db").exists());

    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1/store.sqlite");
    std::fs::copy(&fixture, database.file("desk.db")).unwrap();
    let report = check_upgrade(&database.url, &later()).await.unwrap();
    assert_eq!((report.checked, &*report.failures[0].0), (1, "claim-1"));
    assert_says(&report.failures[0].1, "its context does not load");
    assert!(std::fs::read(fixture).unwrap() == std::fs::read(database.file("desk.db")).unwrap());
}
