//! PostgreSQL, through a pool of connections. Every operation is one statement.

mod session;
mod url;

use std::io::ErrorKind::InvalidData;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgPoolOptions, PgRow};
use sqlx::{Connection, Executor, PgConnection, PgPool, Row};
use swarm_core::store::StoreError;
use tokio::sync::Mutex;
use tokio::time::timeout;

use self::session::{BEGIN, PROBE_NAME, Session};
use self::url::Url;
use super::{Answer, Schema, Value};
use crate::error::failed;

const POOL_SIZE: u32 = 16;

/// How long the server may stay silent.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// How long to queue for a connection to a server that is answering others.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(600);

/// A connection that has been idle for longer is pinged before use, in case the server restarted.
const PING_AFTER: Duration = Duration::from_secs(1);

/// A pooler in session mode reserves a session for each connection, even an idle one, and has 20 by
/// default. Connections to a pooler are closed at this age, so that other stores get their turn.
const POOLER_LIFETIME: Duration = Duration::from_secs(5);

/// Lets one process migrate at a time. The number is "swarmsql" in ASCII.
const LOCK_MIGRATIONS: &str = "SELECT pg_advisory_xact_lock(x'737761726d73716c'::bigint)";

#[derive(Clone)]
pub(crate) struct Postgres {
    pool: PgPool,
    session: Session,
    /// Counts the connections handed out, to tell a long queue from a silent server.
    served: Arc<AtomicU64>,
    /// A connection outside the pool, and when it was last used. It is used whenever it is free,
    /// since the pool pings each connection that it gets back, which doubles the round trips.
    /// There is none behind a pooler, where it would outlive [`POOLER_LIFETIME`].
    preferred: Arc<Mutex<Option<(PgConnection, Instant)>>>,
}

impl Postgres {
    /// `address` is the URL after its scheme and colon.
    pub async fn connect(address: &str) -> Result<Self, StoreError> {
        let url = Url::parse(address)?;
        let session = probe(&url).await?;
        let pool = match session {
            Session::Own => PgPoolOptions::new(),
            Session::Shared => PgPoolOptions::new().max_lifetime(POOLER_LIFETIME),
        };
        let pool = pool
            .max_connections(POOL_SIZE)
            .acquire_timeout(QUEUE_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, about| {
                Box::pin(async move {
                    Ok(about.idle_for < PING_AFTER || connection.ping().await.is_ok())
                })
            })
            .after_connect(move |connection, _| Box::pin(session.set_up(connection)))
            .connect_lazy_with(url.options);
        Ok(Self { pool, session, served: Arc::default(), preferred: Arc::default() })
    }

    /// Runs in one transaction, and prepares no named statement, so that it works behind a pooler.
    pub async fn migrate(&self, schema: &Schema) -> Result<(), StoreError> {
        let options = (*self.pool.connect_options()).clone().statement_cache_capacity(0);
        let mut connection = in_time(PgConnection::connect_with(&options)).await?;
        let mut transaction = in_time(connection.begin_with(BEGIN)).await.map_err(|error| {
            failed("cannot start a transaction (a pooler needs `pool_mode = transaction`)", error)
        })?;
        transaction.execute(LOCK_MIGRATIONS).await.map_err(StoreError::failed)?;
        schema.apply(|sql| sql.postgres, &mut *transaction).await?;
        in_time(transaction.commit()).await?;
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
        if self.session == Session::Own
            && let Ok(mut preferred) = self.preferred.try_lock()
        {
            // It is put back only after an answer, so a failed or cancelled query closes it.
            let mut connection = self.reuse_or_acquire(preferred.take()).await?;
            let answer = in_time(self.session.run(&mut connection, query)).await?;
            *preferred = Some((connection, Instant::now()));
            return Ok(answer);
        }
        let mut connection = self.acquire().await?;
        let answer = timeout(ANSWER_TIMEOUT, self.session.run(&mut connection, query)).await;
        let Ok(answer) = answer else {
            connection.close_on_drop();
            return Err(unanswered());
        };
        answer.map_err(StoreError::failed)
    }

    pub async fn close(&self) {
        self.pool.close().await;
        if let Some((connection, _)) = self.preferred.lock().await.take() {
            _ = in_time(connection.close()).await;
        }
    }

    /// The idle connection if it still works, or else one taken out of the pool.
    async fn reuse_or_acquire(
        &self,
        idle: Option<(PgConnection, Instant)>,
    ) -> Result<PgConnection, StoreError> {
        if let Some((mut connection, since)) = idle
            && (since.elapsed() < PING_AFTER || in_time(connection.ping()).await.is_ok())
        {
            return Ok(connection);
        }
        Ok(self.acquire().await?.detach())
    }

    async fn acquire(&self) -> Result<PoolConnection<sqlx::Postgres>, StoreError> {
        let mut acquiring = pin!(self.pool.acquire());
        loop {
            let served = self.served.load(Ordering::Relaxed);
            match timeout(ANSWER_TIMEOUT, &mut acquiring).await {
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

/// Checks that the server can be reached and used. The pool would retry, and hide the cause.
async fn probe(url: &Url) -> Result<Session, StoreError> {
    let options = url.options.clone().application_name(PROBE_NAME);
    let connected = timeout(ANSWER_TIMEOUT, PgConnection::connect_with(&options)).await;
    let mut connection = connected.map_err(|_| unanswered())?.map_err(|error| {
        let context = if url.requires_binding && is_about_tls(&error) {
            "cannot connect to PostgreSQL (`channel_binding=require` is met by verifying the \
             server's certificate, as `sslmode=verify-full` does; give the server a certificate \
             for its host name, and name a private authority in `sslrootcert`)"
        } else {
            "cannot connect to PostgreSQL"
        };
        failed(context, error)
    })?;
    let row = in_time(connection.fetch_one("SHOW server_encoding")).await?;
    let encoding: &str = row.try_get(0).map_err(StoreError::failed)?;
    if encoding != "UTF8" {
        return Err(StoreError::failed(format!(
            "the database's encoding is {encoding}; create one with ENCODING 'UTF8'"
        )));
    }
    let session = in_time(Session::detect(&mut connection)).await?;
    in_time(connection.close()).await?;
    Ok(session)
}

/// rustls reports a refused certificate as invalid data.
fn is_about_tls(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(error) => error.kind() == InvalidData,
        error => matches!(error, sqlx::Error::Tls(_)),
    }
}

async fn in_time<T>(work: impl Future<Output = sqlx::Result<T>>) -> Result<T, StoreError> {
    timeout(ANSWER_TIMEOUT, work).await.map_err(|_| unanswered())?.map_err(StoreError::failed)
}

fn unanswered() -> StoreError {
    StoreError::failed(format!(
        "PostgreSQL did not answer within {ANSWER_TIMEOUT:?}; it is down or overloaded, or a pooler \
         before it has no free session"
    ))
}
