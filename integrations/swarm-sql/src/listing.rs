//! Finding conversations, a page at a time.

use swarm_core::Error;
use swarm_core::history::Timestamp;
use swarm_core::serde::Serialize;
use swarm_core::store::{Status, StoreError};

use crate::database::{Sql, Value, sql, timestamp};
use crate::store::Store;

const MAX_LIMIT: usize = 1000;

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
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Listing {
    status: Option<Status>,
    limit: usize,
    after: Option<i64>,
}

impl Listing {
    /// The first page of all conversations.
    pub fn all() -> Self {
        Self { status: None, limit: 100, after: None }
    }

    /// The first page of those in which a call waits for a decision.
    pub fn awaiting_approval() -> Self {
        Self::with_status(Status::AwaitingApproval)
    }

    /// The first page of those with this status.
    pub fn with_status(status: Status) -> Self {
        Self { status: Some(status), ..Self::all() }
    }

    /// Sets the size of a page, which is kept within 1 to 1,000. The default is 100.
    pub fn limit(self, conversations: usize) -> Self {
        Self { limit: conversations.clamp(1, MAX_LIMIT), ..self }
    }

    /// Asks for the page after the one that gave this [`Page::next`]. `None` is the first page.
    pub fn after(self, cursor: impl Into<Option<i64>>) -> Self {
        Self { after: cursor.into(), ..self }
    }
}

/// Some conversations, the most recently started first.
#[derive(Clone, Debug, Serialize)]
#[serde(crate = "swarm_core::serde")]
#[non_exhaustive]
pub struct Page {
    /// Those on this page.
    pub conversations: Vec<Summary>,
    /// What to give [`Listing::after`] for the next page. `None` on the last one.
    pub next: Option<i64>,
}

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
        let Listing { status, limit, after } = listing;
        let sql = match status {
            _ if self.owner.is_some() => LIST_OWNED,
            Some(Status::AwaitingApproval) => LIST_AWAITING_APPROVAL,
            _ => LIST,
        };
        // Asking for one row more than the limit shows whether there is another page.
        let values = [
            after.unwrap_or(i64::MAX).into(),
            (limit as i64 + 1).into(),
            Value::Text(status.map(Status::as_str)),
            self.owner()?,
        ];
        let rows: Vec<Row> = self.database.read(sql, &values).await?;
        let next = (rows.len() > limit).then(|| rows[limit - 1].0);
        let conversations = rows.into_iter().take(limit).map(summary).collect::<Result<_, _>>()?;
        Ok(Page { conversations, next })
    }
}

type Row = (i64, String, String, bool, i64, i64, Option<String>);

fn summary((_, id, status, running, created, updated, owner): Row) -> Result<Summary, StoreError> {
    let mut statuses =
        [Status::Idle, Status::Open, Status::Stopped, Status::AwaitingApproval].into_iter();
    let status = statuses.find(|&known| known.as_str() == status).ok_or_else(|| {
        StoreError::failed(format!("a row is damaged: `{id}` has the status {status:?}"))
    })?;
    Ok(Summary {
        id,
        owner,
        status,
        running,
        created: timestamp(created),
        updated: timestamp(updated),
    })
}
