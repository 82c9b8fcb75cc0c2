//! Statements in both dialects, the values that they take and what they give.

use std::time::{Duration, SystemTime};

use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use sqlx::Either;
use swarm_core::history::Timestamp;
use swarm_core::store::StoreError;

/// Well under what PostgreSQL can index.
const MAX_NAME_BYTES: usize = 1024;

#[derive(Clone, Copy)]
pub(crate) struct Sql {
    pub sqlite: &'static str,
    pub postgres: &'static str,
}

/// Joins string literals into an [`Sql`]. `NOW` is the database's clock in Unix milliseconds, and
/// `[sqlite | postgres]` is a stretch where the dialects differ.
macro_rules! sql {
    (@sqlite NOW) => { "CAST(unixepoch('subsec') * 1000 AS INTEGER)" };
    (@postgres NOW) => { "(date_part('epoch', clock_timestamp()) * 1000)::bigint" };
    (@sqlite [$sqlite:literal | $postgres:literal]) => { $sqlite };
    (@postgres [$sqlite:literal | $postgres:literal]) => { $postgres };
    (@$dialect:ident $text:literal) => { $text };
    ($($part:tt)*) => {
        $crate::database::Sql {
            sqlite: concat!($(sql!(@sqlite $part), " "),*),
            postgres: concat!($(sql!(@postgres $part), " "),*),
        }
    };
}

pub(crate) use sql;

/// What fills `$1`, `$2` and so on.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Integer(Option<i64>),
    Text(Option<&'a str>),
    /// A JSON array on SQLite, and `text[]` on PostgreSQL.
    Texts(&'a [String]),
    /// Little-endian bytes on SQLite, and `real[]` on PostgreSQL.
    Vector(&'a [f32]),
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(Some(number))
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

pub(crate) struct Answer<Row> {
    pub rows: Vec<Row>,
    /// How many rows a write has changed.
    pub changed: u64,
}

impl<Row> Answer<Row> {
    pub(super) async fn gather<Done>(
        mut parts: BoxStream<'_, sqlx::Result<Either<Done, Row>>>,
        changed_by: fn(&Done) -> u64,
    ) -> sqlx::Result<Self> {
        let mut answer = Self { rows: Vec::new(), changed: 0 };
        while let Some(part) = parts.try_next().await? {
            match part {
                Either::Left(done) => answer.changed += changed_by(&done),
                Either::Right(row) => answer.rows.push(row),
            }
        }
        Ok(answer)
    }
}

/// Checks an id or a scope, so that both databases take the same ones.
pub(crate) fn name<'a>(what: &str, name: &'a str) -> Result<Value<'a>, StoreError> {
    let fault = match name.len() {
        0 => "is empty".to_owned(),
        bytes if bytes > MAX_NAME_BYTES => {
            format!("has {bytes} bytes, and the limit is {MAX_NAME_BYTES}")
        }
        _ if name.contains('\0') => "holds a NUL character".to_owned(),
        _ => return Ok(name.into()),
    };
    Err(StoreError::failed(format!("the {what} {fault}")))
}

pub(crate) fn timestamp(unix_millis: i64) -> Timestamp {
    let elapsed = Duration::from_millis(unix_millis.try_into().unwrap_or_default());
    SystemTime::UNIX_EPOCH.checked_add(elapsed).map(Timestamp::from).unwrap_or_default()
}
