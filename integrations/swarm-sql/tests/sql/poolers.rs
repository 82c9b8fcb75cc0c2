//! What a pooler could change: durability, other clients' sessions, and TLS.

use sqlx::{Connection, Executor, PgConnection, Row};
use swarm_sql::Store;

use crate::database::{Database, Route, SERVER, assert_says};
use crate::desk::{Journal, open};

const ROUTES: [Route; 3] = [Route::Direct, Route::SessionPooler, Route::TransactionPooler];

/// A database whose defaults would lose commits, and fail the losers of races.
async fn with_bad_defaults(route: Route) -> Database {
    let database = Database::postgres().await.by(route);
    for setting in ["synchronous_commit = off", "default_transaction_isolation = serializable"] {
        database.execute(&format!("ALTER DATABASE {} SET {setting}", database.name())).await;
    }
    database
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/databases"]
async fn every_write_is_synced_whatever_the_route_and_the_defaults() {
    let _running = SERVER.read().await;
    for route in ROUTES {
        let database = with_bad_defaults(route).await;
        let store = database.store().await;
        let is_unsafe = "current_setting('synchronous_commit') = 'off'
                         OR current_setting('transaction_isolation') <> 'read committed'";
        database.fail("INSERT OR UPDATE OR DELETE ON swarm_conversations", is_unsafe).await;
        swarm_test::check_store(&store).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/databases"]
async fn only_a_store_behind_a_pooler_pays_for_transactions() {
    let _running = SERVER.read().await;
    for (route, pays) in ROUTES.into_iter().zip([false, true, true]) {
        let database = Database::postgres().await.by(route);
        let store = database.store().await;
        let in_transaction = "current_setting('idle_in_transaction_session_timeout') <> '0'";
        database.fail("INSERT ON swarm_conversations", in_transaction).await;
        let saved = open(&store, "t", &Journal(database.file("t"))).await.save().await;
        assert_eq!(saved.is_err(), pays, "{route:?}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/databases"]
async fn nothing_is_left_in_a_session_that_other_clients_get() {
    let _running = SERVER.read().await;
    let database = with_bad_defaults(Route::TransactionPooler).await;
    let store = database.store().await;
    open(&store, "t", &Journal(database.file("t"))).await.send("hello").await.unwrap();

    // Each open transaction holds another of the pooler's sessions, so these see all of them.
    let sessions = format!("pg_stat_activity WHERE datname = '{}'", database.name());
    let mut clients = Vec::new();
    for _ in 0..database.count(&sessions).await {
        let url = database.url.parse::<sqlx::postgres::PgConnectOptions>().unwrap();
        let mut client = PgConnection::connect_with(&url.extra_float_digits(None)).await.unwrap();
        let state = "BEGIN; SELECT concat_ws(' ', current_setting('synchronous_commit'),
                         current_setting('transaction_isolation'),
                         (SELECT count(*) FROM pg_prepared_statements),
                         (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'
                              AND pid = pg_backend_pid()))";
        let state: String = client.fetch_one(state).await.unwrap().get(0);
        assert_eq!(state, "off serializable 0 0");
        clients.push(client);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/databases"]
async fn statement_mode_is_refused_at_once() {
    let _running = SERVER.read().await;
    let database = Database::postgres().await.by(Route::StatementPooler);
    assert_says(Store::connect(&database.url).await.unwrap_err(), "`pool_mode = transaction`");
    assert_eq!(database.count("pg_tables WHERE tablename LIKE 'swarm%'").await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/databases"]
async fn channel_binding_is_met_by_a_verified_certificate() {
    let _running = SERVER.read().await;
    let database = Database::postgres().await.by(Route::TlsPooler);
    let authority = format!("&sslrootcert={}", std::env::var("SWARM_TEST_AUTHORITY").unwrap());
    let neon = |url: &str| format!("{url}?sslmode=require&channel_binding=require");

    let store = Store::connect(neon(&database.url) + &authority).await.unwrap();
    open(&store, "t", &Journal(database.file("t"))).await.send("hello").await.unwrap();
    assert_eq!(database.count("swarm_conversations").await, 1);
    for binding in ["prefer", "disable"] {
        let url = format!("{}?channel_binding={binding}&sslmode=require", database.url);
        assert!(Store::connect(url).await.unwrap().read("t").await.unwrap().is_some());
    }

    let other_name = database.url.replace("127.0.0.1", "localhost");
    for (url, cause) in [
        (neon(&database.url), "UnknownIssuer"),
        (neon(&other_name) + &authority, "not valid for name"),
        (neon(&database.by(Route::Direct).url) + &authority, "does not support TLS"),
    ] {
        let error = Store::connect(url).await.unwrap_err();
        assert_says(&error, cause);
        assert_says(&error, "`sslrootcert`");
    }
}
