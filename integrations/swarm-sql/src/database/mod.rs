//! The two databases behind one way to read and one way to write.

mod postgres;
mod schema;
mod sqlite;
mod statement;

use sqlx::FromRow;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use swarm_core::store::StoreError;

use crate::error::failed;
use postgres::Postgres;
pub(crate) use schema::{Schema, migration};
use sqlite::Sqlite;
use statement::Answer;
pub(crate) use statement::{Sql, Value, name, sql, timestamp};

/// Whether a SQLite file may be created and changed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone)]
pub(crate) enum Database {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

impl Database {
    /// No error repeats the URL, since it may hold a password.
    pub async fn connect(url: &str, access: Access) -> Result<Self, StoreError> {
        let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
        match scheme.to_ascii_lowercase().as_str() {
            "sqlite" => Sqlite::connect(rest, access).await.map(Self::Sqlite),
            "postgres" | "postgresql" => Postgres::connect(rest).await.map(Self::Postgres),
            _ => Err(StoreError::failed(
                "a database URL starts with `sqlite://` or `postgres://`, as in `sqlite://desk.db`",
            )),
        }
    }

    pub async fn migrate(&self, schema: &Schema) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(sqlite) => sqlite.migrate(schema).await,
            Self::Postgres(postgres) => postgres.migrate(schema).await,
        }
    }

    pub async fn read<Row>(&self, sql: Sql, values: &[Value<'_>]) -> Result<Vec<Row>, StoreError>
    where
        Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>,
    {
        let rows: Result<_, _> = match self {
            Self::Sqlite(sqlite) => {
                sqlite.read(sql.sqlite, values).await?.iter().map(Row::from_row).collect()
            }
            Self::Postgres(postgres) => {
                postgres.run(sql.postgres, values).await?.rows.iter().map(Row::from_row).collect()
            }
        };
        rows.map_err(|error| failed("a row is damaged", error))
    }

    /// Whether `sql`, which selects a key, gives any row.
    pub async fn finds(&self, sql: Sql, values: &[Value<'_>]) -> Result<bool, StoreError> {
        Ok(!self.read::<(i64,)>(sql, values).await?.is_empty())
    }

    /// Runs `sql` durably, whole or not at all, and says whether it changed a row.
    pub async fn write(&self, sql: Sql, values: &[Value<'_>]) -> Result<bool, StoreError> {
        Ok(match self {
            Self::Sqlite(sqlite) => sqlite.write(sql.sqlite, values).await?.changed > 0,
            Self::Postgres(postgres) => postgres.run(sql.postgres, values).await?.changed > 0,
        })
    }

    /// Like [`write`](Self::write), for a statement that gives a row for each one that it deletes.
    /// On SQLite it must also add a row to `swarm_unwiped`, and [`wipe`](Self::wipe) must follow.
    pub async fn delete(&self, sql: Sql, values: &[Value<'_>]) -> Result<usize, StoreError> {
        Ok(match self {
            Self::Sqlite(sqlite) => sqlite.write(sql.sqlite, values).await?.rows.len(),
            Self::Postgres(postgres) => postgres.run(sql.postgres, values).await?.rows.len(),
        })
    }

    /// Removes deleted text from a SQLite file. PostgreSQL's files are its own to clean.
    pub async fn wipe(&self) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(sqlite) => sqlite.wipe().await,
            Self::Postgres(_) => Ok(()),
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(sqlite) => sqlite.close().await,
            Self::Postgres(postgres) => postgres.close().await,
        }
    }
}

impl std::fmt::Debug for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Sqlite(_) => "SQLite",
            Self::Postgres(_) => "PostgreSQL",
        })
    }
}
