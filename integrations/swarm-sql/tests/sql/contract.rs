//! The `Store` trait, commit by commit.

use std::time::Duration;

use futures_util::future::join_all;
use swarm_core::store::{Commit, Revision, Status, Store, StoreError};
use swarm_sql::Listing;

use crate::database::{Database, assert_says, until};

on_both!(
    commits_follow_the_rule,
    a_lease_lapses_unless_it_is_renewed,
    a_commit_is_whole_or_nothing_and_fails_alone,
    a_load_is_of_one_commit,
    ids_are_exact_or_refused,
    listing_is_paged_and_filtered,
);

const HOUR: Duration = Duration::from_secs(3600);

fn first(id: &str, writer: &str) -> Commit {
    Commit {
        id: id.into(),
        base: None,
        revision: Revision { number: 1, writer: writer.into() },
        head: "1".into(),
        first_record: 0,
        records: vec!["1".into()],
        lease: None,
        status: Status::Idle,
    }
}

/// The head is the revision's number, and so is the one record added.
fn after(last: &Commit, writer: &str) -> Commit {
    let number = last.revision.number + 1;
    Commit {
        base: Some(last.revision.clone()),
        revision: Revision { number, writer: writer.into() },
        head: number.to_string(),
        first_record: number - 1,
        records: vec![number.to_string()],
        ..first(&last.id, writer)
    }
}

/// Seeded commits, sound and stale, against the rule applied to a plain model of the store.
async fn commits_follow_the_rule(database: &Database) {
    let (store, mut random) = (database.store().await, fastrand::Rng::with_seed(6));
    let (mut latest, mut records) = (None::<Commit>, Vec::<String>::new());
    let (mut revisions, mut verdicts) = (vec![None], std::collections::BTreeSet::new());
    for round in 0..400 {
        if random.u8(..25) == 0 {
            assert_eq!(store.delete("t").await.unwrap(), latest.take().is_some());
            records.clear();
            revisions.push(None);
        }
        let stored = latest.as_ref().map(|commit| &commit.revision);
        let writer = random.choice(["a", "b", "c"]).unwrap();
        let commit = Commit {
            base: revisions[revisions.len().saturating_sub(random.usize(1..3))].clone(),
            revision: Revision {
                number: stored.map_or(1, |stored| stored.number) + random.u64(..3),
                writer: writer.into(),
            },
            head: format!("head {round}"),
            first_record: records.len().saturating_sub(random.usize(..2)) as u64,
            records: (0..random.u8(..4)).map(|n| format!(r#"{{"{round}":"é\n{n}"}}"#)).collect(),
            lease: random.bool().then_some(HOUR),
            ..first("t", writer)
        };
        let leased = latest.as_ref().is_some_and(|commit| commit.lease.is_some());
        let renewable = leased && stored.is_some_and(|stored| stored.writer == writer);
        assert_eq!(store.renew("t", writer, HOUR).await.is_ok(), renewable, "round {round}");

        let verdict = commit.check(stored, leased);
        assert_eq!(format!("{:?}", store.commit(&commit).await), format!("{verdict:?}"), "{round}");
        verdicts.insert(format!("{verdict:?}"));
        if verdict.is_ok() {
            let taken = records.len() - commit.first_record as usize;
            records.extend(commit.records.iter().skip(taken).cloned());
            revisions.push(Some(commit.revision.clone()));
            latest = Some(commit);
        }
        assert_eq!(
            store.load("t").await.unwrap().map(|s| (s.revision, s.head, s.records)),
            latest.clone().map(|commit| (commit.revision, commit.head, records.clone())),
            "round {round}"
        );
    }
    assert_eq!(verdicts.len(), 3, "{verdicts:?}");
}

async fn a_lease_lapses_unless_it_is_renewed(database: &Database) {
    let store = database.store().await;
    let running = async || store.list(Listing::all()).await.unwrap().conversations[0].running;
    let held = Commit { lease: Some(Duration::from_millis(20)), ..first("t", "a") };
    store.commit(&held).await.unwrap();
    until(async || !running().await).await;

    store.renew("t", "a", Duration::MAX).await.unwrap();
    assert!(running().await);
    assert!(matches!(store.commit(&after(&held, "b")).await, Err(StoreError::Busy)));

    store.renew("t", "a", Duration::from_millis(20)).await.unwrap();
    until(async || store.commit(&after(&held, "b")).await.is_ok()).await;
    assert!(matches!(store.renew("t", "a", HOUR).await, Err(StoreError::Conflict)));
    assert!(matches!(store.commit(&after(&held, "a")).await, Err(StoreError::Conflict)));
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

async fn a_load_is_of_one_commit(database: &Database) {
    let (writer, reader) = (database.store().await, database.store().await);
    let mut commit = first("t", "a");
    writer.commit(&commit).await.unwrap();
    let writing = async {
        while commit.revision.number < 100 {
            commit = after(&commit, "a");
            writer.commit(&commit).await.unwrap();
        }
    };
    let reading = async {
        let mut number = 0;
        while number < 100 {
            let stored = reader.load("t").await.unwrap().unwrap();
            number = stored.revision.number;
            assert_eq!(stored.head, number.to_string());
            assert_eq!(stored.records, (1..=number).map(|n| n.to_string()).collect::<Vec<_>>());
        }
    };
    tokio::join!(writing, reading);
}

async fn ids_are_exact_or_refused(database: &Database) {
    let (store, mut random) = (database.store().await, fastrand::Rng::with_seed(1));
    let longest: String = (0..1024).map(|_| random.alphanumeric()).collect();
    let ids =
        ["a", "A", "a ", "7", "07", "7.0", "%", "é", "e\u{301}", "修理🚲", "'; --\n", &longest];
    for id in ids {
        store.commit(&Commit { head: id.into(), ..first(id, "a") }).await.unwrap();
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
        let commit = Commit { status: statuses[n % 3], ..first(&n.to_string(), "a") };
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
    store.commit(&first("9", "a")).await.unwrap();
    store.commit(&after(&first("1", "a"), "a")).await.unwrap();
    let rest = store.list(Listing::all().after(page.next)).await.unwrap().conversations;
    assert_eq!(rest.iter().map(|summary| &*summary.id).collect::<String>(), "43210");
    assert_eq!(pages(Listing::awaiting_approval()).await, ["74"]);
}
