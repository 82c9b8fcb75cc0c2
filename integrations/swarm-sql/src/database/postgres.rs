//! PostgreSQL, through a pool. Every operation is one statement, and so one round trip.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgQueryResult, PgRow};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool};
use swarm_core::store::StoreError;
use tokio::sync::Mutex;

use super::{Answer, Schema, Value};

const CONNECTIONS: u32 = 16;

/// How long the server may stay silent.
const PATIENCE: Duration = Duration::from_secs(30);

/// How long to queue for a connection to a server that is answering others.
const LONGEST_QUEUE: Duration = Duration::from_secs(600);

/// A connection that has rested for longer is tested before use, in case the server restarted.
const TRUSTED_REST: Duration = Duration::from_secs(1);

/// Overrides the two server defaults that would lose a commit or fail the loser of a race.
const SESSION: &str = "
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// sqlx would ignore any other, even a misspelt `sslmode`, and write its value to the log.
const PARAMETERS: [&str; 13] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

#[derive(Clone)]
pub(crate) struct Postgres {
    pool: PgPool,
    /// Counts the connections handed out, to tell a long queue from a silent server.
    served: Arc<AtomicU64>,
    /// Used whenever it is free, since the pool spends a round trip on each one that it gets back.
    preferred: Arc<Mutex<Option<(PgConnection, Instant)>>>,
}

impl Postgres {
    /// `address` is the URL after its scheme and colon.
    pub async fn connect(address: &str) -> Result<Self, StoreError> {
        check_address(address).map_err(StoreError::failed)?;
        let options: PgConnectOptions = format!("postgres:{address}").parse().map_err(|error| {
            StoreError::failed(format!("the PostgreSQL URL is not valid: {error}"))
        })?;
        let pool = PgPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(LONGEST_QUEUE)
            .test_before_acquire(false)
            .before_acquire(|connection, about| {
                Box::pin(async move {
                    Ok(about.idle_for < TRUSTED_REST || connection.ping().await.is_ok())
                })
            })
            .after_connect(|connection, _| {
                Box::pin(async move { connection.execute(SESSION).await.map(drop) })
            });
        let pool = pool.connect_lazy_with(options.disable_statement_logging());
        Ok(Self { pool, served: Arc::default(), preferred: Arc::default() })
    }

    /// Uses a connection of its own: the pool would hide why a server cannot be reached, and would
    /// keep the migrator's lock after a failure.
    pub async fn migrate(&self, schema: &Schema) -> Result<(), StoreError> {
        let options = self.pool.connect_options();
        let mut connection =
            in_time(PgConnection::connect_with(&options)).await.map_err(|error| {
                StoreError::failed(format!("cannot connect to PostgreSQL: {error}"))
            })?;
        let encoding = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut connection);
        let encoding: String = in_time(encoding).await?;
        if encoding != "UTF8" {
            return Err(StoreError::failed(format!(
                "the database's encoding is {encoding}; create one with ENCODING 'UTF8'"
            )));
        }
        schema.apply(|sql| sql.postgres, &mut connection).await?;
        in_time(connection.close()).await
    }

    pub async fn run(
        &self,
        sql: &'static str,
        values: &[Value<'_>],
    ) -> Result<Answer<PgRow>, StoreError> {
        let query = values.iter().fold(sqlx::query(sql), |query, value| match *value {
            Value::Integer(number) => query.bind(number),
            Value::Text(text) => query.bind(text),
            Value::Texts(texts) => query.bind(texts),
            Value::Vector(vector) => query.bind(vector),
        });
        if let Ok(mut preferred) = self.preferred.try_lock() {
            // It is put back only after an answer, so a failed or cancelled query closes it.
            let mut connection = self.revive(preferred.take()).await?;
            let answer = Answer::gather(connection.fetch_many(query), PgQueryResult::rows_affected);
            let answer = in_time(answer).await?;
            *preferred = Some((connection, Instant::now()));
            return Ok(answer);
        }
        let mut connection = self.acquire().await?;
        let answer = Answer::gather(connection.fetch_many(query), PgQueryResult::rows_affected);
        let answer = tokio::time::timeout(PATIENCE, answer).await;
        let answer = answer.map_err(|_| {
            connection.close_on_drop();
            unanswered()
        });
        answer?.map_err(StoreError::failed)
    }

    pub async fn close(&self) {
        self.pool.close().await;
        if let Some((connection, _)) = self.preferred.lock().await.take() {
            _ = in_time(connection.close()).await;
        }
    }

    /// The resting connection if it still works, or else one taken out of the pool.
    async fn revive(
        &self,
        resting: Option<(PgConnection, Instant)>,
    ) -> Result<PgConnection, StoreError> {
        if let Some((mut connection, since)) = resting
            && (since.elapsed() < TRUSTED_REST || in_time(connection.ping()).await.is_ok())
        {
            return Ok(connection);
        }
        Ok(self.acquire().await?.detach())
    }

    async fn acquire(&self) -> Result<PoolConnection<sqlx::Postgres>, StoreError> {
        let mut acquiring = pin!(self.pool.acquire());
        loop {
            let served = self.served.load(Ordering::Relaxed);
            match tokio::time::timeout(PATIENCE, &mut acquiring).await {
                Ok(connection) => {
                    self.served.fetch_add(1, Ordering::Relaxed);
                    return connection.map_err(StoreError::failed);
                }
                Err(_) if self.served.load(Ordering::Relaxed) == served => return Err(unanswered()),
                Err(_) => {}
            }
        }
    }
}

/// Refuses a URL whose password would be read as a host, a database or a parameter, and be shown.
fn check_address(address: &str) -> Result<(), String> {
    let address = address.strip_prefix("//").ok_or("a PostgreSQL URL starts with `postgres://`")?;
    if address.split_once(['/', '?', '#']).is_some_and(|(_, after_host)| after_host.contains('@')) {
        return Err("the PostgreSQL URL has an `@` after its host; in a password or a parameter, \
                    write `@` as %40, `/` as %2F, `?` as %3F and `#` as %23"
            .into());
    }
    let (_, query) = address.split_once('?').unwrap_or_default();
    let mut parameters = query.split('&').filter(|parameter| !parameter.is_empty());
    let is_known = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, _)| PARAMETERS.contains(&name))
    };
    match parameters.position(|parameter| !is_known(parameter)) {
        // By its place, since its name may be the rest of a password.
        Some(index) => Err(format!(
            "parameter {} of the PostgreSQL URL is not one of {}; in a value, write `&` as %26",
            index + 1,
            PARAMETERS.join(", ")
        )),
        None => Ok(()),
    }
}

async fn in_time<T>(work: impl Future<Output = sqlx::Result<T>>) -> Result<T, StoreError> {
    let answer = tokio::time::timeout(PATIENCE, work).await;
    answer.map_err(|_| unanswered())?.map_err(StoreError::failed)
}

fn unanswered() -> StoreError {
    StoreError::failed(format!("PostgreSQL did not answer within {PATIENCE:?}"))
}
