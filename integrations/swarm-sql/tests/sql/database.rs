//! An empty database for each test.

use std::path::PathBuf;

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};
use swarm_sql::Store;
use tempfile::TempDir;
use tokio::sync::RwLock;

/// Held for writing by the test that restarts PostgreSQL.
pub static SERVER: RwLock<()> = RwLock::const_new(());

/// How a store reaches PostgreSQL. Each pooler is a PgBouncer.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Direct,
    SessionPooler,
    TransactionPooler,
    StatementPooler,
    /// Set up as hosted services do: transaction mode, TLS and SCRAM.
    TlsPooler,
}

impl Route {
    /// The URL of the database with this name.
    fn url(self, name: &str) -> String {
        let variable = match self {
            Self::Direct => "SWARM_TEST_POSTGRES",
            Self::SessionPooler => "SWARM_TEST_POOLER_SESSION",
            Self::TransactionPooler => "SWARM_TEST_POOLER_TRANSACTION",
            Self::StatementPooler => "SWARM_TEST_POOLER_STATEMENT",
            Self::TlsPooler => "SWARM_TEST_POOLER_TLS",
        };
        let url = std::env::var(variable).expect("run this with .ci/databases");
        format!("{}/{name}", url.rsplit_once('/').unwrap().0)
    }
}

pub struct Database {
    /// What a store connects to.
    pub url: String,
    /// What the test's own statements connect to, which is never a pooler.
    direct_url: String,
    directory: TempDir,
}

impl Database {
    pub fn sqlite() -> Self {
        let directory = TempDir::new().unwrap();
        Self::at(format!("sqlite://{}", directory.path().join("desk.db").display()), directory)
    }

    pub async fn postgres() -> Self {
        Self::postgres_with("").await
    }

    pub async fn postgres_with(options: &str) -> Self {
        let name = format!("test_{}", fastrand::u64(..));
        let server = Self::at(Route::Direct.url("postgres"), TempDir::new().unwrap());
        server.execute(&format!("CREATE DATABASE {name} {options}")).await;
        Self::at(Route::Direct.url(&name), server.directory)
    }

    fn at(url: String, directory: TempDir) -> Self {
        Self { direct_url: url.clone(), url, directory }
    }

    pub fn by(self, route: Route) -> Self {
        Self { url: route.url(self.name()), ..self }
    }

    pub fn name(&self) -> &str {
        self.direct_url.rsplit_once('/').unwrap().1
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
            SqliteConnection::connect(&self.direct_url).await.unwrap().execute(sql).await.unwrap();
        } else {
            PgConnection::connect(&self.direct_url).await.unwrap().execute(sql).await.unwrap();
        }
    }

    /// The first column of each row, which must be text.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        let sql = AssertSqlSafe(sql);
        if self.is_sqlite() {
            let mut connection = SqliteConnection::connect(&self.direct_url).await.unwrap();
            sqlx::query_scalar(sql).fetch_all(&mut connection).await.unwrap()
        } else {
            let mut connection = PgConnection::connect(&self.direct_url).await.unwrap();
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

/// Waits for the lease of a killed worker to lapse.
pub async fn until_free(store: &Store, id: &str) {
    until(async || {
        let all = store.list(swarm_sql::Listing::all()).await.unwrap().conversations;
        !all.iter().any(|conversation| conversation.id == id && conversation.running)
    })
    .await;
}

#[track_caller]
pub fn assert_says(error: impl std::fmt::Display, words: &str) {
    assert!(error.to_string().contains(words), "expected `{words}` in: {error}");
}
