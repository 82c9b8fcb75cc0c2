//! SQLite, with one connection that writes and a few that read.
//!
//! Writes queue for the one connection rather than fighting over the file's lock, and those that
//! arrive while it syncs share the next transaction, and so the next sync.

mod wipe;

use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::sqlite::{
    SqliteArguments, SqliteConnectOptions, SqlitePoolOptions, SqliteQueryResult, SqliteRow,
    SqliteSynchronous,
};
use sqlx::{
    Arguments, AssertSqlSafe, ConnectOptions, Connection, Executor, SqlSafeStr, SqliteConnection,
    SqlitePool,
};
use swarm_core::serde_json;
use swarm_core::store::StoreError;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::{Access, Answer, Schema, Value};
use crate::error::failed;

const READERS: u32 = 4;
const WRITES_PER_TRANSACTION: usize = 256;

/// How long to wait while another process writes.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Sqlite {
    queue: mpsc::UnboundedSender<Write>,
    /// `None` once it is closed.
    writer: Arc<Mutex<Option<SqliteConnection>>>,
    /// `None` for a database in memory, which only the writer can see.
    readers: Option<SqlitePool>,
    /// Deletes that arrive during a rebuild of the file share the next one.
    wiping: Arc<Mutex<()>>,
}

struct Write {
    sql: &'static str,
    arguments: SqliteArguments,
    done: oneshot::Sender<sqlx::Result<Answer<SqliteRow>>>,
}

impl Sqlite {
    /// `address` is the URL after its scheme and colon.
    pub async fn connect(address: &str, access: Access) -> Result<Self, StoreError> {
        let options: SqliteConnectOptions = format!("sqlite:{address}")
            .parse()
            .map_err(|error| failed("the SQLite URL is not valid", error))?;
        // SQLite would open a temporary file, and delete it on closing.
        if options.get_filename().as_os_str().is_empty() {
            return Err(StoreError::failed("the SQLite URL names no file; try `sqlite://desk.db`"));
        }
        let options = if access == Access::Read { options.read_only(true) } else { options };
        let options = options
            .create_if_missing(access == Access::Write)
            .foreign_keys(true)
            .synchronous(SqliteSynchronous::Full)
            // Without it, a sync on macOS stops at the drive's cache.
            .pragma("fullfsync", "ON")
            .busy_timeout(BUSY_TIMEOUT)
            .disable_statement_logging();
        let (writer, journal) = open_writer(&options, access).await.map_err(|error| {
            let file = options.get_filename().display();
            failed(format!("cannot open the SQLite file `{file}`"), error)
        })?;
        let readers = match journal.as_str() {
            "memory" => None,
            _ => Some(open_readers(options)?),
        };
        let writer = Arc::new(Mutex::new(Some(writer)));
        let (queue, writes) = mpsc::unbounded_channel();
        tokio::spawn(serve(writes, Arc::clone(&writer)));
        Ok(Self { queue, writer, readers, wiping: Arc::default() })
    }

    pub async fn migrate(&self, schema: &Schema) -> Result<(), StoreError> {
        let mut writer = self.writer.lock().await;
        let writer = writer.as_mut().ok_or_else(closed)?;
        // The migrator has no lock on SQLite, so this one keeps other processes out.
        let mut transaction =
            writer.begin_with("BEGIN IMMEDIATE").await.map_err(StoreError::failed)?;
        schema.apply(|sql| sql.sqlite, &mut *transaction).await?;
        transaction.commit().await.map_err(StoreError::failed)
    }

    pub async fn read(
        &self,
        sql: &'static str,
        values: &[Value<'_>],
    ) -> Result<Vec<SqliteRow>, StoreError> {
        let Some(readers) = &self.readers else { return Ok(self.write(sql, values).await?.rows) };
        let query = sqlx::query_with(sql, arguments(values)?);
        query.fetch_all(readers).await.map_err(StoreError::failed)
    }

    pub async fn write(
        &self,
        sql: &'static str,
        values: &[Value<'_>],
    ) -> Result<Answer<SqliteRow>, StoreError> {
        let (done, outcome) = oneshot::channel();
        let write = Write { sql, arguments: arguments(values)?, done };
        self.queue.send(write).map_err(|_| closed())?;
        outcome.await.map_err(|_| closed())?.map_err(StoreError::failed)
    }

    pub async fn close(&self) {
        // Its answer shows that the writes before it are done.
        _ = self.write("SELECT 1", &[]).await;
        if let Some(readers) = &self.readers {
            readers.close().await;
        }
        if let Some(writer) = self.writer.lock().await.take() {
            _ = writer.close().await;
        }
    }
}

/// Gives the connection and its journal mode. A switch to the write-ahead log does not wait for
/// the file's lock as other statements do, so it is tried again.
async fn open_writer(
    options: &SqliteConnectOptions,
    access: Access,
) -> sqlx::Result<(SqliteConnection, String)> {
    let mut writer = options.connect().await?;
    let started = Instant::now();
    let pragma =
        if access == Access::Read { "PRAGMA journal_mode" } else { "PRAGMA journal_mode = WAL" };
    loop {
        match sqlx::query_scalar(pragma).fetch_one(&mut writer).await {
            Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            journal => return Ok((writer, journal?)),
        }
    }
}

/// Readers connect later, and must find the same file even if the working directory has changed.
fn open_readers(options: SqliteConnectOptions) -> Result<SqlitePool, StoreError> {
    let file = options.get_filename();
    let file = if file.exists() { std::path::absolute(file) } else { Ok(file.to_owned()) };
    let options = options.filename(file.map_err(StoreError::failed)?).create_if_missing(false);
    let pool = SqlitePoolOptions::new().max_connections(READERS).acquire_timeout(BUSY_TIMEOUT);
    Ok(pool.test_before_acquire(false).connect_lazy_with(options))
}

async fn serve(
    mut queue: mpsc::UnboundedReceiver<Write>,
    writer: Arc<Mutex<Option<SqliteConnection>>>,
) {
    let mut writes = Vec::new();
    while queue.recv_many(&mut writes, WRITES_PER_TRANSACTION).await > 0 {
        let mut writer = writer.lock().await;
        let Some(writer) = writer.as_mut() else { return };
        if writes.len() > 1 {
            match write_batch(writer, &writes).await {
                Ok(answers) => {
                    for (write, answer) in writes.drain(..).zip(answers) {
                        _ = write.done.send(Ok(answer));
                    }
                }
                // Retried one by one, each write would wait out the whole timeout again.
                Err(error) if is_busy(&error) => {
                    for write in writes.drain(..) {
                        _ = write.done.send(Err(locked_out()));
                    }
                }
                // The writes are retried one by one below, so that only the one at fault fails.
                Err(_) => _ = writer.execute("ROLLBACK").await,
            }
        }
        for Write { sql, arguments, done } in writes.drain(..) {
            _ = done.send(write_one(writer, sql, arguments).await);
        }
    }
}

async fn write_batch(
    writer: &mut SqliteConnection,
    writes: &[Write],
) -> sqlx::Result<Vec<Answer<SqliteRow>>> {
    writer.execute("BEGIN IMMEDIATE").await?;
    let mut answers = Vec::with_capacity(writes.len());
    for write in writes {
        answers.push(run(writer, write.sql, write.arguments.clone()).await?);
    }
    writer.execute("COMMIT").await?;
    Ok(answers)
}

/// Sends the whole transaction at once, and in as few statements as it can, since each costs a
/// wake-up between this task and the connection's thread.
async fn write_one(
    writer: &mut SqliteConnection,
    sql: &'static str,
    arguments: SqliteArguments,
) -> sqlx::Result<Answer<SqliteRow>> {
    // The first statement writes, and so waits for the lock. `BEGIN IMMEDIATE` would be counted as
    // having changed the rows that the write before it did.
    let transaction = match sql.contains(';') {
        true => AssertSqlSafe(format!("BEGIN; {sql}; COMMIT")).into_sql_str(),
        false => sql.into_sql_str(),
    };
    let answer = run(writer, transaction, arguments).await;
    if answer.is_err() {
        _ = writer.execute("ROLLBACK").await;
    }
    answer.map_err(|error| if is_busy(&error) { locked_out() } else { error })
}

async fn run(
    writer: &mut SqliteConnection,
    sql: impl SqlSafeStr,
    arguments: SqliteArguments,
) -> sqlx::Result<Answer<SqliteRow>> {
    let parts = writer.fetch_many(sqlx::query_with(sql, arguments));
    Answer::gather(parts, SqliteQueryResult::rows_affected).await
}

fn arguments(values: &[Value<'_>]) -> Result<SqliteArguments, StoreError> {
    let mut arguments = SqliteArguments::default();
    let added = values.iter().try_for_each(|value| match *value {
        Value::Integer(number) => arguments.add(number),
        Value::Text(text) => arguments.add(text),
        Value::Texts(texts) => arguments.add(serde_json::to_string(texts)?),
        Value::Vector(vector) => {
            arguments.add(vector.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>())
        }
    });
    added.map(|()| arguments).map_err(StoreError::failed)
}

fn is_busy(error: &sqlx::Error) -> bool {
    const SQLITE_BUSY: u32 = 5;
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<u32>().ok());
    code.is_some_and(|code| code & 0xff == SQLITE_BUSY)
}

fn locked_out() -> sqlx::Error {
    let reason = format!("another process has kept the SQLite file locked for {BUSY_TIMEOUT:?}");
    std::io::Error::new(std::io::ErrorKind::TimedOut, reason).into()
}

fn closed() -> StoreError {
    StoreError::failed("it has been closed, or the runtime that connected it has stopped")
}
