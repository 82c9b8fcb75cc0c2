//! The contract of the `Store` trait, and what this store promises besides.

use std::time::Duration;

use futures_util::future::join_all;
use swarm_core::store::{Commit, Revision, Status, Store, StoreError};
use swarm_sql::Listing;

use crate::database::{Database, assert_says, until};

on_both!(
    it_keeps_the_contract,
    a_deleted_conversation_can_only_start_again,
    a_conversation_is_listed_as_running_while_it_is_leased,
    a_commit_is_whole_or_nothing_and_fails_alone,
    ids_are_exact_or_refused,
    listing_is_paged_and_filtered,
);

const HOUR: Duration = Duration::from_secs(3600);

fn first(id: &str, writer: &str) -> Commit {
    let mut commit = Commit::new(id, Revision { number: 1, writer: writer.into() }, "1");
    commit.records.push("1".into());
    commit
}

fn after(last: &Commit, writer: &str) -> Commit {
    let revision = Revision { number: last.revision.number + 1, writer: writer.into() };
    let mut commit = Commit::new(&last.id, revision, "2");
    commit.base = Some(last.revision.clone());
    commit
}

async fn it_keeps_the_contract(database: &Database) {
    swarm_test::check_store(&database.store().await).await.unwrap();
}

async fn a_deleted_conversation_can_only_start_again(database: &Database) {
    let (store, commit) = (database.store().await, first("t", "a"));
    store.commit(&commit).await.unwrap();
    assert!(store.delete("t").await.unwrap() && !store.delete("t").await.unwrap());
    assert!(matches!(store.commit(&after(&commit, "a")).await, Err(StoreError::Conflict)));
    assert_eq!(store.load("t").await.unwrap(), None);

    let mut again = first("t", "b");
    again.records = vec!["2".into()];
    store.commit(&again).await.unwrap();
    assert_eq!(store.load("t").await.unwrap().unwrap().records, ["2"]);
}

async fn a_conversation_is_listed_as_running_while_it_is_leased(database: &Database) {
    let store = database.store().await;
    let running = async || store.list(Listing::all()).await.unwrap().conversations[0].running;
    let mut held = first("t", "a");
    held.lease = Some(Duration::from_millis(20));
    store.commit(&held).await.unwrap();
    until(async || !running().await).await;

    store.renew("t", "a", Duration::MAX).await.unwrap();
    assert!(running().await);
    assert!(matches!(store.commit(&after(&held, "b")).await, Err(StoreError::Busy)));
}

async fn a_commit_is_whole_or_nothing_and_fails_alone(database: &Database) {
    let store = database.store().await;
    database.fail("INSERT ON swarm_records", "NEW.record = 'cursed'").await;
    let mut commits: Vec<_> = (0..20).map(|n| first(&n.to_string(), "a")).collect();
    commits[7].records.push("cursed".into());
    let outcomes = join_all(commits.iter().map(|commit| store.commit(commit))).await;
    for (n, outcome) in outcomes.into_iter().enumerate() {
        let stored = store.load(&n.to_string()).await.unwrap();
        assert_eq!((outcome.is_ok(), stored.is_some()), (n != 7, n != 7), "{n}");
    }
    assert_eq!(database.count("swarm_records").await, 19);
}

async fn ids_are_exact_or_refused(database: &Database) {
    let (store, mut random) = (database.store().await, fastrand::Rng::with_seed(1));
    let longest: String = (0..1024).map(|_| random.alphanumeric()).collect();
    let ids =
        ["a", "A", "a ", "7", "07", "7.0", "%", "é", "e\u{301}", "修理🚲", "'; --\n", &longest];
    for id in ids {
        let mut commit = first(id, "a");
        commit.head = id.into();
        store.commit(&commit).await.unwrap();
    }
    for id in ids {
        assert_eq!(store.load(id).await.unwrap().unwrap().head, id);
    }
    for (id, fault) in [("", "is empty"), ("a\0b", "NUL"), (&format!("{longest}x"), "1025 bytes")] {
        assert_says(store.commit(&first(id, "a")).await.unwrap_err(), fault);
        assert_says(store.read(id).await.unwrap_err(), fault);
        assert_says(store.delete(id).await.unwrap_err(), fault);
    }
}

async fn listing_is_paged_and_filtered(database: &Database) {
    let store = database.store().await;
    assert!(store.list(Listing::all()).await.unwrap().conversations.is_empty());
    let statuses = [Status::Idle, Status::AwaitingApproval, Status::Open];
    for n in 0..9 {
        let mut commit = first(&n.to_string(), "a");
        commit.status = statuses[n % 3];
        store.commit(&commit).await.unwrap();
    }
    let pages = async |listing: Listing| {
        let (mut pages, mut cursor) = (Vec::<String>::new(), None);
        while pages.is_empty() || cursor.is_some() {
            let page = store.list(listing.after(cursor)).await.unwrap();
            pages.push(page.conversations.iter().map(|summary| summary.id.as_str()).collect());
            cursor = page.next;
        }
        pages
    };
    assert_eq!(pages(Listing::all().limit(usize::MAX)).await, ["876543210"]);
    assert_eq!(pages(Listing::all().limit(3)).await, ["876", "543", "210"]);
    assert_eq!(pages(Listing::awaiting_approval().limit(2)).await, ["74", "1"]);
    assert_eq!(pages(Listing::with_status(Status::Open).limit(0)).await, ["8", "5", "2"]);

    let page = store.list(Listing::all().limit(4)).await.unwrap();
    let age = swarm_core::history::Timestamp::from(std::time::SystemTime::now());
    assert!(age.since(page.conversations[0].created) < HOUR);
    store.delete("5").await.unwrap();
    store.commit(&first("9", "b")).await.unwrap();
    store.commit(&after(&first("1", "a"), "a")).await.unwrap();
    let rest = store.list(Listing::all().after(page.next)).await.unwrap().conversations;
    assert_eq!(rest.iter().map(|summary| &*summary.id).collect::<String>(), "43210");
    assert_eq!(pages(Listing::awaiting_approval()).await, ["74"]);
}
