//! URLs, files and servers, right and wrong.

use std::error::Error;

use swarm_sql::{Listing, Store};

use crate::database::{Database, SERVER, assert_says};
use crate::desk::{Journal, open};

on_both!(newer_tables_are_refused, a_closed_store_says_so);

async fn newer_tables_are_refused(database: &Database) {
    database.store().await.close().await;
    database.execute("UPDATE swarm_migrations SET version = 9 WHERE version = 1").await;
    assert_says(Store::connect(&database.url).await.unwrap_err(), "version 9");
    assert_eq!(database.count("swarm_migrations WHERE version = 1").await, 0);
}

async fn a_closed_store_says_so(database: &Database) {
    let store = database.store().await;
    store.clone().close().await;
    assert_says(store.delete("t").await.unwrap_err(), "closed");
    assert_says(store.list(Listing::all()).await.unwrap_err(), "closed");
}

#[tokio::test]
async fn a_bad_url_is_explained_without_its_password() {
    // A socket that is bound but does not listen: it refuses, and nobody else can take its port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let nobody = socket.local_addr().unwrap();
    let (host, port) = (nobody.ip(), nobody.port());
    for (url, explanation) in [
        ("".into(), "starts with `sqlite://`"),
        ("desk.db".into(), "starts with `sqlite://`"),
        ("sqlite://".into(), "names no file"),
        ("sqlite://desk.db?password=CANARY".into(), "unknown query parameter"),
        (format!("mysql://ada:CANARY@{nobody}/desk"), "starts with `sqlite://`"),
        (format!("postgres://ada:CANARY@{nobody}/desk"), "cannot connect to PostgreSQL"),
        (format!("postgresql://{nobody}/desk?password=CANARY"), "cannot connect to PostgreSQL"),
        (format!("postgres://ada:CANARY@{nobody}x/desk"), "invalid port"),
        (format!("postgres://ada:12/CANARY@{nobody}/desk"), "%2F"),
        (format!("postgres://ada:a@b?CANARY@{nobody}/desk"), "%3F"),
        (format!("postgres:ada:CANARY@{nobody}/desk?host={host}&port={port}"), "`postgres://`"),
        (format!("postgres:///ada:CANARY@{nobody}/desk?host={host}&port={port}"), "after its host"),
        (format!("postgres://{nobody}/desk?sslpassword=CANARY"), "parameter 1 of"),
        (format!("postgres://{nobody}/desk?password=a&CANARY"), "parameter 2 of"),
        (format!("postgres://{nobody}/desk?user=ada&sslMode=verify-full"), "sslmode"),
        (format!("postgres://{nobody}/desk?channel_binding=CANARY"), "`require`, `prefer` or"),
        (format!("postgres://{nobody}/desk?channel_binding=require&sslmode=disable"), "needs TLS"),
        (format!("postgres://{nobody}/desk?sslmode=require&channel_binding=require"), "SQL: "),
    ] {
        let error = Store::connect(&url).await.unwrap_err();
        assert_says(&error, explanation);
        assert!(!format!("{error} {:?}", error.kind()).contains("CANARY"), "{error}");
    }
}

#[tokio::test]
async fn the_error_of_the_database_is_among_the_sources() {
    let missing = format!("sqlite://{}", Database::sqlite().file("missing/desk.db").display());
    let error = Store::connect(missing).await.unwrap_err();
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    assert!(causes.any(|cause| cause.is::<sqlx::Error>()), "{error}");
}

#[tokio::test]
async fn a_sqlite_path_works_as_people_type_it() {
    let database = Database::sqlite();
    let file = database.file("my désk.db");
    let store = Store::connect(format!(" SQLite:{}\r\n", file.display())).await.unwrap();
    open(&store, "t", &Journal(database.file("t"))).await.send("hello").await.unwrap();
    store.close().await;
    assert!(file.exists() && !database.file("my désk.db-wal").exists());

    let missing = format!("sqlite://{}", database.file("missing/desk.db").display());
    assert_says(Store::connect(missing).await.unwrap_err(), "missing/desk.db");
    let notes = "Not a database, and not to be overwritten. ".repeat(20);
    std::fs::write(database.file("desk.db"), &notes).unwrap();
    assert_says(Store::connect(&database.url).await.unwrap_err(), "not a database");
    assert_eq!(std::fs::read_to_string(database.file("desk.db")).unwrap(), notes);
}

#[tokio::test]
async fn each_database_in_memory_is_its_own() {
    let directory = Database::sqlite();
    let connect = || tokio::spawn(Store::connect("sqlite::memory:"));
    let (one, other) = (connect().await.unwrap().unwrap(), connect().await.unwrap().unwrap());
    open(&one, "t", &Journal(directory.file("t"))).await.send("hello").await.unwrap();
    assert!(one.read("t").await.unwrap().is_some() && other.read("t").await.unwrap().is_none());
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/databases"]
async fn copied_rows_need_their_sequence_moved_on() {
    let _running = SERVER.read().await;
    let database = Database::postgres().await;
    let (store, journal) = (database.store().await, Journal(database.file("t")));
    open(&store, "copied", &journal).await.send("hello").await.unwrap();
    database.execute("ALTER TABLE swarm_conversations ALTER key RESTART").await;
    let mut chat = open(&store, "new", &journal).await;
    assert_says(chat.save().await.unwrap_err(), "swarm_conversations_pkey");

    let move_on = "SELECT setval(pg_get_serial_sequence('swarm_conversations', 'key'), max(key))
                   FROM swarm_conversations";
    database.execute(move_on).await;
    chat.send("hello").await.unwrap();
    assert_eq!(database.count("swarm_conversations").await, 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/databases"]
async fn postgres_is_held_to_what_conversations_need() {
    let _running = SERVER.read().await;
    let latin = Database::postgres_with("ENCODING 'LATIN1' TEMPLATE template0").await;
    assert_says(Store::connect(&latin.url).await.unwrap_err(), "UTF8");

    let database = Database::postgres().await;
    let (server, name) = database.url.rsplit_once('/').unwrap();
    let wrong = format!("postgres://swarm:CANARY@{}/{name}", server.split_once('@').unwrap().1);
    let error = Store::connect(wrong).await.unwrap_err();
    assert_says(&error, "password authentication failed");
    assert!(!format!("{:?}", error.kind()).contains("CANARY"));

    let store = database.store().await;
    assert_eq!(format!("{store:?}"), "Store { database: PostgreSQL, owner: None }");
    open(&store, "t", &Journal(database.file("t"))).await.send("hello").await.unwrap();
    assert_eq!(database.count("pg_extension WHERE extname = 'vector'").await, 0);
}
