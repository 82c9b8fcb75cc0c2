//! An empty database for each test.

use std::path::PathBuf;

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};
use swarm_sql::Store;
use tempfile::TempDir;
use tokio::sync::RwLock;

/// Held for writing by the test that restarts PostgreSQL.
pub static SERVER: RwLock<()> = RwLock::const_new(());

pub struct Database {
    pub url: String,
    directory: TempDir,
}

impl Database {
    pub fn sqlite() -> Self {
        let directory = TempDir::new().unwrap();
        Self { url: format!("sqlite://{}", directory.path().join("desk.db").display()), directory }
    }

    pub async fn postgres() -> Self {
        Self::postgres_with("").await
    }

    pub async fn postgres_with(options: &str) -> Self {
        let server = std::env::var("SWARM_TEST_POSTGRES").expect("run this with .ci/databases");
        let name = format!("test_{}", fastrand::u64(..));
        let mut database = Self { url: server, directory: TempDir::new().unwrap() };
        database.execute(&format!("CREATE DATABASE {name} {options}")).await;
        database.url = format!("{}/{name}", database.url.rsplit_once('/').unwrap().0);
        database
    }

    pub fn is_sqlite(&self) -> bool {
        self.url.starts_with("sqlite")
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub async fn store(&self) -> Store {
        Store::connect(&self.url).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        let sql = AssertSqlSafe(sql);
        if self.is_sqlite() {
            SqliteConnection::connect(&self.url).await.unwrap().execute(sql).await.unwrap();
        } else {
            PgConnection::connect(&self.url).await.unwrap().execute(sql).await.unwrap();
        }
    }

    /// The first column of each row, which must be text.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        let sql = AssertSqlSafe(sql);
        if self.is_sqlite() {
            let mut connection = SqliteConnection::connect(&self.url).await.unwrap();
            sqlx::query_scalar(sql).fetch_all(&mut connection).await.unwrap()
        } else {
            let mut connection = PgConnection::connect(&self.url).await.unwrap();
            sqlx::query_scalar(sql).fetch_all(&mut connection).await.unwrap()
        }
    }

    pub async fn count(&self, rows: &str) -> usize {
        self.texts(&format!("SELECT 'row' FROM {rows}")).await.len()
    }

    /// Makes each write of a kind, such as `UPDATE ON swarm_conversations`, fail if `when` holds.
    pub async fn fail(&self, write: &str, when: &str) {
        let trigger = format!("CREATE TRIGGER failure BEFORE {write} FOR EACH ROW WHEN ({when})");
        self.execute(&if self.is_sqlite() {
            format!("{trigger} BEGIN SELECT RAISE(ABORT, 'the disk is full'); END")
        } else {
            format!(
                "CREATE FUNCTION failure() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN RAISE ''the disk is full''; END';
                 {trigger} EXECUTE FUNCTION failure()"
            )
        })
        .await;
    }

    pub async fn mend(&self) {
        let sqlite = self.is_sqlite();
        self.execute(if sqlite { "DROP TRIGGER failure" } else { "DROP FUNCTION failure CASCADE" })
            .await;
    }
}

/// Waits for something that is bound to happen.
pub async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), waiting).await.unwrap();
}

#[track_caller]
pub fn assert_says(error: impl std::fmt::Display, words: &str) {
    assert!(error.to_string().contains(words), "expected `{words}` in: {error}");
}
