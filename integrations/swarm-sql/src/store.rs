//! Loading and committing conversations.

use std::sync::Arc;
use std::time::Duration;

use swarm_core::store::{Commit, Revision, Store as _, StoreError, Stored};
use swarm_core::{Error, State};

use crate::NotOwned;
use crate::database::{Access, Database, Schema, Sql, Value, migration, name, sql};

const TABLES: Schema = Schema {
    ledger: "swarm_migrations",
    migrations: &[
        migration!("conversations-1"),
        migration!("conversations-2"),
        migration!("conversations-3"),
    ],
};

/// One statement, so that the head (at position -1) and the records are of one commit.
macro_rules! load {
    ($owner:literal) => { sql!(
        "SELECT CAST(-1 AS BIGINT), head, revision, writer," $owner "
         FROM swarm_conversations WHERE id = $1
         UNION ALL
         SELECT position, record, 0, '', NULL FROM swarm_records
         WHERE conversation = (SELECT key FROM swarm_conversations WHERE id = $1)"
    ) };
}

/// Works on the first version of the tables too, which `check_upgrade` needs.
pub(crate) const LOAD_WITHOUT_OWNER: Sql = load!("NULL");
const LOAD: Sql = load!("owner");

const RUNNING: Sql = sql!(
    "SELECT revision, writer FROM swarm_conversations
     WHERE id = $1 AND ($2 IS NULL OR owner = $2) AND leased_until >" NOW
);

const LATEST: Sql = sql!(
    "SELECT revision, writer, coalesce(leased_until >" NOW ", false)
     FROM swarm_conversations WHERE id = $1"
);

/// A commit in two forms. [`Store::swap`] lists the values that both take.
struct HeadWrite {
    alone: Sql,
    /// Also appends the records `$8` from position `$7` on, if it has written the head.
    with_records: Sql,
}

/// SQLite runs two statements, and `changes()` tells the second whether the first wrote. PostgreSQL
/// runs one, whose second part reads what the first returned.
macro_rules! head_write {
    ($($write_head:tt)*) => { HeadWrite { alone: sql!($($write_head)*), with_records: sql!(
        ["" | "WITH written AS ("] $($write_head)* [";" | "RETURNING key), appended AS ("]
        "INSERT INTO swarm_records (conversation, position, record)"
        ["SELECT conversation.key, $7 + record.key, record.value
          FROM swarm_conversations conversation, json_each($8) record
          WHERE changes() = 1 AND conversation.id = $1"
        | "SELECT key, $7 + number - 1, record
           FROM written, unnest($8) WITH ORDINALITY AS records (record, number)"]
        "ON CONFLICT DO NOTHING" ["" | ") SELECT key FROM written"]
    ) } };
}

const CREATE: HeadWrite = head_write!(
    "INSERT INTO swarm_conversations
         (id, revision, writer, status, head, leased_until, created, updated, owner, creator)
     SELECT $1, $2, $3, $4, $5, $6 +" NOW "," NOW "," NOW ", $9, $3
     WHERE NOT EXISTS (SELECT 1 FROM swarm_deleted WHERE creator = $3)
     ON CONFLICT (id) DO NOTHING"
);

const REPLACE: HeadWrite = head_write!(
    "UPDATE swarm_conversations
     SET revision = $2, writer = $3, status = $4, head = $5,
         stopping = (stopping AND writer = $3 AND $6 IS NOT NULL),
         leased_until = $6 +" NOW ", updated =" NOW "
     WHERE id = $1 AND revision = $9 AND writer = $10
         AND (writer = $3 OR coalesce(leased_until, 0) <=" NOW ")"
);

const RENEW: Sql = sql!(
    "UPDATE swarm_conversations SET leased_until = $3 +" NOW "
     WHERE id = $1 AND writer = $2 AND leased_until IS NOT NULL"
);

/// [`REPLACE`] clears this mark when the turn ends, or another writer takes over.
const REQUEST_STOP: Sql = sql!(
    "UPDATE swarm_conversations SET stopping = true
     WHERE id = $1 AND ($2 IS NULL OR owner = $2) AND leased_until >" NOW
);

const IS_STOPPING: Sql =
    sql!("SELECT key FROM swarm_conversations WHERE id = $1 AND stopping AND leased_until >" NOW);

/// A conditional write is tried again only if another writer changed the row in between and
/// `Commit::check` still allows the commit.
const COMMIT_ATTEMPTS: usize = 8;

/// Conversations in a SQLite or PostgreSQL database. A clone shares its connections.
///
/// An id is any text of 1 to 1,024 bytes without a NUL, and is compared exactly.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) database: Database,
    pub(crate) owner: Option<Arc<str>>,
}

impl Store {
    /// Opens a database, and creates or upgrades its tables. Any number of processes may do so at
    /// once. The store works for as long as the tokio runtime that it was connected on.
    ///
    /// | URL | Database |
    /// |---|---|
    /// | `sqlite://desk.db`, `sqlite:///var/lib/desk.db` | A file, which is created if need be |
    /// | `sqlite::memory:` | A new one in memory, for tests |
    /// | `postgres://user:password@host/desk` | One that exists on a server |
    pub async fn connect(url: impl AsRef<str>) -> Result<Self, Error> {
        let database = Database::connect(url.as_ref(), Access::Write).await?;
        database.migrate(&TABLES).await?;
        Ok(Self { database, owner: None })
    }

    /// Reads a conversation as of its latest commit, without needing its swarm.
    pub async fn read(&self, id: impl AsRef<str>) -> Result<Option<State>, Error> {
        self.load(id.as_ref()).await?.map(|stored| stored.state()).transpose()
    }

    /// Finishes the writes under way and disconnects, for every clone. No commit depends on it,
    /// but it leaves a SQLite database as a single file.
    pub async fn close(&self) {
        self.database.close().await;
    }

    pub(crate) async fn load_by(&self, load: Sql, id: &str) -> Result<Option<Stored>, StoreError> {
        self.owner()?;
        let mut rows: Vec<(i64, String, i64, String, Option<String>)> =
            self.database.read(load, &[conversation_id(id)?]).await?;
        rows.sort_by_key(|&(position, ..)| position);
        let mut rows = rows.into_iter();
        let Some((_, head, number, writer, owner)) = rows.next() else { return Ok(None) };
        if self.owner.is_some() && self.owner.as_deref() != owner.as_deref() {
            return Err(StoreError::failed(NotOwned(id.to_owned())));
        }
        let records = rows.zip(0..).map(|((position, record, ..), expected)| {
            let missing = || StoreError::failed(format!("record {expected} of `{id}` is missing"));
            (position == expected).then_some(record).ok_or_else(missing)
        });
        let records = records.collect::<Result<_, _>>()?;
        let mut stored = Stored::new(revision(number, writer)?, head, records);
        stored.owner = owner;
        Ok(Some(stored))
    }

    /// Writes a commit if `expected` is still what is stored and no other writer holds the lease.
    async fn swap(&self, commit: &Commit, expected: Option<&Revision>) -> Result<bool, StoreError> {
        let mut values = vec![
            conversation_id(&commit.id)?,
            number(commit.revision.number)?,
            commit.revision.writer.as_str().into(),
            commit.status.as_str().into(),
            commit.head.as_str().into(),
            Value::Integer(commit.lease.map(millis)),
            number(commit.first_record)?,
            Value::Texts(&commit.records),
        ];
        match expected {
            Some(expected) => {
                values.extend([number(expected.number)?, expected.writer.as_str().into()])
            }
            None if self.owner.is_some() => values.push(self.owner()?),
            None => values.push(Value::Text(commit.owner.as_deref())),
        }
        let write = if expected.is_some() { REPLACE } else { CREATE };
        let sql = if commit.records.is_empty() { write.alone } else { write.with_records };
        self.database.write(sql, &values).await
    }
}

impl swarm_core::store::Store for Store {
    async fn load(&self, id: &str) -> Result<Option<Stored>, StoreError> {
        self.load_by(LOAD, id).await
    }

    /// First tries the write on the writer's own revision, so that the usual commit reads nothing.
    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        let base = commit.base.as_ref();
        if commit.check(base, false).is_ok() && self.swap(commit, base).await? {
            return Ok(());
        }
        for _ in 0..COMMIT_ATTEMPTS {
            let latest = self.database.read(LATEST, &[conversation_id(&commit.id)?]).await?.pop();
            let (stored, leased) = match latest {
                Some((number, writer, leased)) => (Some(revision(number, writer)?), leased),
                None => (None, false),
            };
            commit.check(stored.as_ref(), leased)?;
            if self.swap(commit, stored.as_ref()).await? {
                return Ok(());
            }
        }
        Err(StoreError::Conflict)
    }

    async fn renew(&self, id: &str, writer: &str, lease: Duration) -> Result<(), StoreError> {
        let values = [conversation_id(id)?, writer.into(), millis(lease).into()];
        self.database.write(RENEW, &values).await?.then_some(()).ok_or(StoreError::Conflict)
    }

    async fn running(&self, id: &str) -> Result<Option<Revision>, StoreError> {
        let values = [conversation_id(id)?, self.owner()?];
        let row: Option<(i64, String)> = self.database.read(RUNNING, &values).await?.pop();
        row.map(|(number, writer)| revision(number, writer)).transpose()
    }

    async fn request_stop(&self, id: &str) -> Result<bool, StoreError> {
        self.database.write(REQUEST_STOP, &[conversation_id(id)?, self.owner()?]).await
    }

    async fn is_stopping(&self, id: &str) -> Result<bool, StoreError> {
        self.database.finds(IS_STOPPING, &[conversation_id(id)?]).await
    }
}

pub(crate) fn conversation_id(id: &str) -> Result<Value<'_>, StoreError> {
    name("conversation's id", id)
}

fn revision(number: i64, writer: String) -> Result<Revision, StoreError> {
    let damaged = |_| StoreError::failed(format!("a row is damaged: its revision is {number}"));
    Ok(Revision { number: number.try_into().map_err(damaged)?, writer })
}

fn number(number: u64) -> Result<Value<'static>, StoreError> {
    i64::try_from(number).map(Value::from).map_err(StoreError::failed)
}

/// Capped, so that adding the current time cannot overflow.
fn millis(lease: Duration) -> i64 {
    i64::try_from(lease.as_millis()).unwrap_or(i64::MAX).min(i64::MAX / 2)
}
