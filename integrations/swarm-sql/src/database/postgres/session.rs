//! The settings that every statement needs, and how they reach it with or without a pooler.
//!
//! Two server defaults are overridden. `synchronous_commit = off` could lose a commit, and an
//! isolation level above `read committed` would fail the loser of a race with an error.

use sqlx::postgres::{PgArguments, PgQueryResult, PgRow};
use sqlx::query::Query;
use sqlx::{Connection, Executor, PgConnection, Postgres, Row};

use crate::database::Answer;

/// The `application_name` of a connection that is given to [`Session::detect`].
pub(super) const PROBE_NAME: &str = "swarm-sql probe";

const SET_UP_SESSION: &str = "
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// The timeout frees the rows of a worker that froze between a write and its `COMMIT`.
pub(super) const BEGIN: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '30s';
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'";

/// Whether a connection has a session on the server to itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Session {
    /// Settings and prepared statements last, so a statement takes one round trip.
    Own,
    /// A pooler may give each transaction another session, which other clients use too. So each
    /// statement gets a transaction, and leaves neither a setting nor a prepared statement behind.
    Shared,
}

impl Session {
    /// A setting's `reset_val` is the value that the session started with. That is our own name
    /// only if the server started the session for us: a pooler applies the name with `SET`.
    pub async fn detect(probe: &mut PgConnection) -> sqlx::Result<Self> {
        let sql = "SELECT reset_val FROM pg_settings WHERE name = 'application_name'";
        let name: String = probe.fetch_one(sql).await?.try_get(0)?;
        Ok(if name == PROBE_NAME { Self::Own } else { Self::Shared })
    }

    /// Prepares a new connection for [`run`](Self::run).
    pub async fn set_up(self, connection: &mut PgConnection) -> sqlx::Result<()> {
        match self {
            Self::Own => connection.execute(SET_UP_SESSION).await.map(drop),
            Self::Shared => Ok(()),
        }
    }

    pub async fn run(
        self,
        connection: &mut PgConnection,
        query: Query<'_, Postgres, PgArguments>,
    ) -> sqlx::Result<Answer<PgRow>> {
        let changed = PgQueryResult::rows_affected;
        match self {
            Self::Own => Answer::gather(connection.fetch_many(query), changed).await,
            Self::Shared => {
                let mut transaction = connection.begin_with(BEGIN).await?;
                let parts = transaction.fetch_many(query.persistent(false));
                let answer = Answer::gather(parts, changed).await?;
                transaction.commit().await?;
                Ok(answer)
            }
        }
    }
}
