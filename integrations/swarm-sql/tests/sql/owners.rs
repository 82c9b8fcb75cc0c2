//! Listing and deleting by owner.

use std::error::Error as _;
use std::path::Path;
use std::time::Duration;

use sqlx::{Connection, Executor, SqliteConnection};
use swarm_core::ErrorKind;
use swarm_core::models::Reply;
use swarm_core::prelude::*;
use swarm_core::store::{Commit, Revision, Store as _, StoreError};
use swarm_sql::{Listing, Memory, MemoryScope, NotOwned, Store};

use crate::database::{Database, assert_says, until};
use crate::desk::{Journal, Till, desk, open};
use crate::memory::Words;

on_both!(
    an_owner_sees_only_its_own_conversations,
    deleting_an_owner_takes_conversations_and_memories,
    a_fork_is_deleted_with_its_owner_and_brings_nothing_back,
    a_running_turn_does_not_bring_its_conversation_back,
    a_first_commit_whose_answer_was_lost_does_not_bring_it_back,
    the_released_tables_are_upgraded,
    a_name_that_cannot_be_stored_is_refused,
);

/// Takes notes.
#[agent]
fn scribe() -> &'static str {
    "Note."
}

swarm! {
    pub Notes(ctx: MemoryScope) { agents: [scribe]; start: scribe; }
}

fn notes(memory: &Memory) -> Swarm<Notes> {
    memory.equip(|_| Notes::new(Model::from_fn(|_| Ok(Reply::text("Noted.")))))
}

async fn tell(swarm: &Swarm<Notes>, store: &Store, id: &str, scope: &str, text: &str) {
    swarm.open(store, id, MemoryScope::new(scope)).await.unwrap().send(text).await.unwrap();
}

async fn ids(store: &Store, listing: Listing) -> Vec<String> {
    store.list(listing).await.unwrap().conversations.into_iter().map(|it| it.id).collect()
}

/// Searches the SQLite file, its log, and anything else beside them.
fn is_on_disk(database: &Database, text: &str) -> bool {
    let mut files = std::fs::read_dir(database.file("")).unwrap();
    files.any(|file| {
        String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains(text)
    })
}

async fn an_owner_sees_only_its_own_conversations(database: &Database) {
    let (store, journal) = (database.store().await, Journal(database.file("journal")));
    let (kim, lee) = (store.owned_by("kim"), store.owned_by("Kim"));
    for (handle, id, text) in
        [(&kim, "a", "hello"), (&lee, "b", "order"), (&store, "c", "hello"), (&kim, "d", "order")]
    {
        open(handle, id, &journal).await.send(text).await.unwrap();
    }
    // Staff use the whole store, and the conversation keeps its owner.
    open(&store, "a", &journal).await.send("thanks").await.unwrap();
    assert_eq!(ids(&kim, Listing::all()).await, ["d", "a"]);
    assert_eq!(ids(&kim, Listing::awaiting_approval()).await, ["d"]);
    let next = kim.list(Listing::all().limit(1)).await.unwrap().next;
    assert_eq!(ids(&kim, Listing::all().after(next)).await, ["a"]);
    let all = store.list(Listing::all()).await.unwrap().conversations;
    let owners: Vec<_> = all.iter().map(|it| it.owner.as_deref()).collect();
    assert_eq!(owners, [Some("kim"), None, Some("Kim"), Some("kim")]);

    for id in ["b", "c"] {
        let error = desk(&journal).open(&kim, id, Till::default()).await.unwrap_err();
        assert!(error.source().unwrap().is::<NotOwned>(), "{error}");
        assert_says(kim.read(id).await.unwrap_err(), "does not belong to this owner");
        assert!(!kim.delete(id).await.unwrap() && !kim.set_owner(id, "kim").await.unwrap());
    }
    assert_says(kim.delete_owner("Kim").await.unwrap_err(), "another owner");
    assert!(store.set_owner("c", "kim").await.unwrap());
    assert_eq!(kim.delete_many(["a", "b", "c", "none"]).await.unwrap(), 2);
    assert_eq!(ids(&store, Listing::all()).await, ["d", "b"]);
}

async fn deleting_an_owner_takes_conversations_and_memories(database: &Database) {
    let store = database.store().await;
    assert_eq!(store.delete_owner("kim").await.unwrap(), 0, "it needs no memory tables");
    let memory = Memory::new(&store, Words::default().model()).await.unwrap();
    let (swarm, kim) = (notes(&memory), store.owned_by("kim-4711"));
    tell(&swarm, &kim, "a", "kim-4711", "Secret bike").await;
    tell(&swarm, &kim, "b", "the-family", "Secret nuts").await;
    let detached = notes(&memory.clone().detached());
    detached.conversation(MemoryScope::new("kim-4711")).send("Secret street").await.unwrap();
    tell(&swarm, &store.owned_by("lee"), "c", "the-family", "Public bike").await;
    assert_eq!(memory.search("kim-4711", "bike", 5).await.unwrap().len(), 2);
    assert_eq!(is_on_disk(database, "Secret"), database.is_sqlite());

    // Another process deletes, while this one has the file open.
    assert_eq!(database.store().await.delete_owner("kim-4711").await.unwrap(), 2);
    assert!(!is_on_disk(database, "Secret") && !is_on_disk(database, "kim-4711"));
    assert_eq!(ids(&store, Listing::all()).await, ["c"]);
    assert_eq!(database.count("swarm_embeddings").await, 0);
    let left = database.texts("SELECT text FROM swarm_memories").await;
    assert_eq!(left, ["user: Public bike\nscribe: Noted."]);
    tell(&swarm, &store, "c", "lee", "More").await;
}

async fn a_fork_is_deleted_with_its_owner_and_brings_nothing_back(database: &Database) {
    let (store, journal) = (database.store().await, Journal(database.file("journal")));
    let mut chat = open(&store, "a", &journal).await;
    chat.send("Secret bike").await.unwrap();
    store.set_owner("a", "kim").await.unwrap();
    // Staff use the whole store.
    chat.fork_into(&store, "b").await.unwrap();
    chat.fork_into(&store.owned_by("lee"), "shared").await.unwrap();
    assert_eq!(ids(&store.owned_by("kim"), Listing::all()).await, ["b", "a"]);
    assert!(store.owned_by("lee").delete("shared").await.unwrap());

    assert_eq!(store.delete_owner("kim").await.unwrap(), 2);
    let error = chat.fork_into(&store, "c").await.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Conflict), "{error}");
    assert_eq!(database.count("swarm_conversations").await, 0);
    assert!(!is_on_disk(database, "Secret"));
}

async fn a_running_turn_does_not_bring_its_conversation_back(database: &Database) {
    let (store, journal) = (database.store().await, Journal(database.file("journal")));
    let mut chat = open(&store.owned_by("kim"), "t", &journal).await;
    let deleting = async {
        until(async || journal.count("linger") > 0).await;
        assert!(!store.owned_by("lee").request_stop("t").await.unwrap());
        assert_eq!(store.delete_owner("kim").await.unwrap(), 1);
        journal.note("go on");
    };
    let error = tokio::join!(chat.send("wait, then pay"), deleting).0.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Conflict), "{error}");
    assert!(chat.save().await.is_err() && chat.send("hello").await.is_err());
    assert_eq!((journal.count("charge"), database.count("swarm_conversations").await), (0, 0));
    assert!(!is_on_disk(database, "wait, then pay"));
}

fn first_commit(id: &str, writer: &str, head: &str) -> Commit {
    Commit::new(id, Revision { number: 1, writer: writer.into() }, head)
}

async fn a_first_commit_whose_answer_was_lost_does_not_bring_it_back(database: &Database) {
    let kim = database.store().await.owned_by("kim");
    let mut commit = first_commit("t", "unsure", "{}");
    kim.commit(&commit).await.unwrap();
    kim.delete_owner("kim").await.unwrap();
    (commit.revision.number, commit.records) = (2, vec!["{}".into()]);
    assert!(matches!(kim.commit(&commit).await, Err(StoreError::Conflict)));
    assert_eq!(kim.load("t").await.unwrap(), None);
    kim.commit(&first_commit("t", "newcomer", "{}")).await.unwrap();
}

/// Takes the tables back to their first version, with the row that it would have written.
async fn the_released_tables_are_upgraded(database: &Database) {
    database.store().await.close().await;
    database
        .execute(
            "DROP TABLE swarm_records; DROP TABLE swarm_conversations; DROP TABLE swarm_deleted;
             DROP TABLE IF EXISTS swarm_unwiped; DELETE FROM swarm_migrations WHERE version > 1",
        )
        .await;
    let released = match database.is_sqlite() {
        true => include_str!("../../migrations/sqlite/conversations-1.sql"),
        false => include_str!("../../migrations/postgres/conversations-1.sql"),
    };
    database.execute(released).await;
    database
        .execute(
            "INSERT INTO swarm_conversations (id, revision, writer, status, created, updated, head)
             VALUES ('old', 3, 'w', 'idle', 1, 2, 'a head');
             INSERT INTO swarm_records SELECT key, 0, 'a record' FROM swarm_conversations",
        )
        .await;

    let store = database.store().await;
    assert_eq!(store.list(Listing::all()).await.unwrap().conversations[0].owner, None);
    assert!(store.set_owner("old", "kim").await.unwrap());
    let stored = store.owned_by("kim").load("old").await.unwrap().unwrap();
    assert_eq!((&*stored.head, &stored.records[..]), ("a head", &["a record".to_owned()][..]));
    assert_eq!(store.delete_owner("kim").await.unwrap(), 1);
    assert_eq!(database.count("swarm_records").await, 0);
}

async fn a_name_that_cannot_be_stored_is_refused(database: &Database) {
    let store = database.store().await;
    for (name, cause) in [("", "is empty"), ("a\0", "NUL"), (&"x".repeat(1025), "1025 bytes")] {
        assert_says(store.owned_by(name).read("t").await.unwrap_err(), cause);
        assert_says(store.owned_by(name).list(Listing::all()).await.unwrap_err(), cause);
        assert_says(store.delete_owner(name).await.unwrap_err(), cause);
    }
    for name in ["%", "o'Brien \"; --", "Zoë 🚲"] {
        store.owned_by(name).commit(&first_commit(name, name, "{}")).await.unwrap();
    }
    assert_eq!(store.delete_owner("%").await.unwrap(), 1);
    assert_eq!(ids(&store.owned_by("Zoë 🚲"), Listing::all()).await, ["Zoë 🚲"]);
}

#[tokio::test]
async fn a_file_of_the_released_version_is_wiped_too() {
    let database = Database::sqlite();
    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1/store.sqlite");
    std::fs::copy(fixture, database.file("desk.db")).unwrap();
    let store = database.store().await;
    assert!(store.set_owner("claim-1", "ada").await.unwrap() && is_on_disk(&database, "tandem"));
    assert_eq!(store.delete_owner("ada").await.unwrap(), 1);
    assert!(["tandem", "Le cadre", "A-17", "claim-1"].iter().all(|it| !is_on_disk(&database, it)));
}

/// Rows of many sizes share pages, and move between them as heads are replaced.
#[tokio::test]
async fn no_copy_of_a_deleted_row_stays_in_a_busy_file() {
    let (database, mut random) = (Database::sqlite(), fastrand::Rng::with_seed(1));
    let store = database.store().await;
    let mark = |id: usize| format!("<{id:03}>");
    let mut commits: Vec<_> =
        (0..40).map(|id| first_commit(&mark(id), &format!("w{id}"), "")).collect();
    while !commits.is_empty() {
        for commit in &mut commits {
            commit.revision.number += 1;
            commit.head = commit.id.repeat(random.usize(10..1200));
            commit.first_record += commit.records.len() as u64;
            commit.records = vec![commit.id.repeat(random.usize(10..100))];
        }
        let written = commits.iter().map(|commit| store.commit(commit));
        futures_util::future::try_join_all(written).await.unwrap();
        let gone: Vec<_> =
            (0..4).map(|_| commits.swap_remove(random.usize(..commits.len())).id).collect();
        assert!(is_on_disk(&database, &gone[0]));
        futures_util::future::try_join_all(gone.iter().map(|id| store.delete(id))).await.unwrap();
        assert!(gone.iter().all(|id| !is_on_disk(&database, id)), "{gone:?}");
    }
}

#[tokio::test]
async fn a_delete_waits_for_a_reader_while_commits_go_on() {
    let database = Database::sqlite();
    let store = database.store().await;
    store.commit(&first_commit("t", "first", "Secret")).await.unwrap();
    let mut reader = SqliteConnection::connect(&database.url).await.unwrap();
    reader.execute("BEGIN; SELECT head FROM swarm_conversations").await.unwrap();

    assert!(tokio::time::timeout(Duration::from_millis(300), store.delete("t")).await.is_err());
    store.commit(&first_commit("u", "second", "Public")).await.unwrap();
    assert!(is_on_disk(&database, "Secret"), "the reader still needs it");
    reader.close().await.unwrap();
    assert!(!store.delete("t").await.unwrap());
    assert!(!is_on_disk(&database, "Secret"));
}

#[tokio::test]
async fn the_next_delete_finishes_a_wipe_that_failed() {
    let database = Database::sqlite();
    let store = database.store().await;
    store.commit(&first_commit("t", "first", "Secret")).await.unwrap();
    // What a process leaves if it dies between the delete and the rebuild.
    database.execute("DELETE FROM swarm_conversations; INSERT INTO swarm_unwiped VALUES (1)").await;
    assert!(is_on_disk(&database, "Secret"));
    assert_eq!(store.delete_owner("kim").await.unwrap(), 0);
    assert!(!is_on_disk(&database, "Secret"));
    assert_eq!(database.count("swarm_unwiped").await, 0);
}

#[tokio::test]
async fn a_memory_that_a_rewind_took_back_is_wiped_with_its_scope() {
    let database = Database::sqlite();
    let memory = Memory::new(&database.store().await, Words::default().model()).await.unwrap();
    let mut chat = notes(&memory).conversation(MemoryScope::new("kim"));
    chat.send("Secret bike").await.unwrap();
    chat.rewind(chat.history().messages()[0].id).await.unwrap();
    memory.forget("kim").await.unwrap();
    assert!(!is_on_disk(&database, "Secret"));
}
