//! Finding conversations, a page at a time.

use swarm_core::history::Timestamp;
use swarm_core::serde::Serialize;
use swarm_core::store::{Status, StoreError};
use swarm_core::{Error, serde_json};

use crate::database::{Sql, Value, sql, timestamp};
use crate::store::Store;

macro_rules! list_where {
    ($condition:literal) => { sql!(
        "SELECT key, id, status, coalesce(leased_until >" NOW ", false), created, updated, owner
         FROM swarm_conversations WHERE key < $1 AND" $condition "ORDER BY key DESC LIMIT $2"
    ) };
}

const LIST: Sql = list_where!("status = coalesce($3, status)");

/// The planner uses the partial index only if the status is a literal in the statement.
const LIST_AWAITING_APPROVAL: Sql = list_where!("status = 'awaiting_approval' AND status = $3");

const LIST_OWNED: Sql = list_where!("owner = $4 AND status = coalesce($3, status)");

/// Which page of which conversations to list.
pub type Listing = swarm_core::store::Listing<i64>;

/// Some conversations, the most recently started first.
pub type Page = swarm_core::store::Page<Summary, i64>;

/// What is known of a conversation without reading it.
#[derive(Clone, Debug, Serialize)]
#[serde(crate = "swarm_core::serde")]
#[non_exhaustive]
pub struct Summary {
    /// The id that it was opened with.
    pub id: String,
    /// Whose it is.
    pub owner: Option<String>,
    /// Where it stands.
    pub status: Status,
    /// Whether a worker holds its lease.
    pub running: bool,
    /// When it was first saved.
    pub created: Timestamp,
    /// When it was last saved.
    pub updated: Timestamp,
}

impl Store {
    /// Lists conversations, the most recently started first. No turn changes that order, so
    /// paging through a busy store neither skips nor repeats one.
    pub async fn list(&self, listing: Listing) -> Result<Page, Error> {
        let (status, after, count) = listing.query();
        let sql = match status {
            _ if self.owner.is_some() => LIST_OWNED,
            Some(Status::AwaitingApproval) => LIST_AWAITING_APPROVAL,
            _ => LIST,
        };
        let values = [
            after.copied().unwrap_or(i64::MAX).into(),
            (count as i64).into(),
            Value::Text(status.map(Status::as_str)),
            self.owner()?,
        ];
        let rows: Vec<Row> = self.database.read(sql, &values).await?;
        let rows = rows.into_iter().map(keyed_summary);
        Ok(listing.page(rows.collect::<Result<_, _>>()?))
    }
}

type Row = (i64, String, String, bool, i64, i64, Option<String>);

fn keyed_summary(row: Row) -> Result<(i64, Summary), StoreError> {
    let (key, id, status, running, created, updated, owner) = row;
    let status = serde_json::from_value(status.as_str().into()).map_err(|_| {
        StoreError::failed(format!("a row is damaged: `{id}` has the status {status:?}"))
    })?;
    let (created, updated) = (timestamp(created), timestamp(updated));
    Ok((key, Summary { id, owner, status, running, created, updated }))
}
