//! The floor: one durable `INSERT` for each commit, on a connection of its own.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sqlx::{Connection, Executor, PgConnection, SqliteConnection};
use swarm_core::store::{Commit, Store, StoreError, Stored};

pub enum Bare {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

impl Bare {
    pub async fn connect(url: &str) -> sqlx::Result<Self> {
        let mut bare = if url.starts_with("sqlite") {
            let mut connection = SqliteConnection::connect(url).await?;
            connection.execute("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON").await?;
            Self::Sqlite(connection)
        } else {
            let mut connection = PgConnection::connect(url).await?;
            connection.execute("SET synchronous_commit = on").await?;
            Self::Postgres(connection)
        };
        bare.execute("CREATE TABLE IF NOT EXISTS swarm_bench_bare (bytes TEXT)").await?;
        Ok(bare)
    }

    pub async fn commit(&mut self, bytes: &str) -> sqlx::Result<()> {
        let sql = "INSERT INTO swarm_bench_bare VALUES ($1)";
        match self {
            Self::Sqlite(db) => sqlx::query(sql).bind(bytes).execute(db).await.map(drop),
            Self::Postgres(db) => sqlx::query(sql).bind(bytes).execute(db).await.map(drop),
        }
    }

    pub async fn clean_up(mut self) -> sqlx::Result<()> {
        self.execute("DROP TABLE swarm_bench_bare").await
    }

    async fn execute(&mut self, sql: &'static str) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(db) => db.execute(sql).await.map(drop),
            Self::Postgres(db) => db.execute(sql).await.map(drop),
        }
    }
}

/// A store that keeps only the bytes of each commit, for the floor to write.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Vec<String>>>);

impl Tape {
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().expect("no holder panics"))
    }
}

impl Store for Tape {
    async fn load(&self, _: &str) -> Result<Option<Stored>, StoreError> {
        Ok(None)
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        let bytes = commit.head.clone() + &commit.records.concat();
        self.0.lock().expect("no holder panics").push(bytes);
        Ok(())
    }

    async fn renew(&self, _: &str, _: &str, _: Duration) -> Result<(), StoreError> {
        Ok(())
    }
}
