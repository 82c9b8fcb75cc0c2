//! Where conversations are kept between turns and across processes.
//!
//! A store holds, for each id, a head that every commit replaces and records that are only ever
//! appended. Both are JSON text that the store need not read. The `swarm-sql` crate has stores for
//! SQLite and PostgreSQL.

mod listing;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::engine::{Error, ErrorKind, State};
pub use listing::{Listing, Page};

/// A place to keep conversations. A clone is a handle to the same place.
pub trait Store: Clone + Send + Sync + 'static {
    /// Reads a conversation as of one commit.
    fn load(&self, id: &str) -> impl Future<Output = Result<Option<Stored>, StoreError>> + Send;

    /// Applies a commit durably, whole or not at all, if [`Commit::check`] allows it.
    fn commit(&self, commit: &Commit) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// Extends a lease to `lease` from now, if `writer` made the latest commit and that commit
    /// held one. Otherwise it changes nothing and gives [`StoreError::Conflict`].
    fn renew(
        &self,
        id: &str,
        writer: &str,
        lease: Duration,
    ) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// Marks the running turn as one that is to stop, and says whether a lease runs. If none does,
    /// it changes nothing. A commit that releases the lease, or is another writer's, clears the mark.
    ///
    /// A store that leaves this and [`is_stopping`](Self::is_stopping) out passes no stop on, and
    /// says so in an error.
    fn request_stop(&self, id: &str) -> impl Future<Output = Result<bool, StoreError>> + Send {
        let reason = format!("cannot stop `{id}`: this store does not implement `request_stop`");
        let error = std::io::Error::new(std::io::ErrorKind::Unsupported, reason);
        std::future::ready(Err(StoreError::failed(error)))
    }

    /// Whether the conversation has that mark, and its lease still runs. A running turn asks twice
    /// a second.
    fn is_stopping(&self, _id: &str) -> impl Future<Output = Result<bool, StoreError>> + Send {
        std::future::ready(Ok(false))
    }

    /// The latest revision, if a turn is running in this conversation, which is when its lease runs.
    /// With it one process can follow another's turn. A store that leaves it out reports no turn.
    fn running(
        &self,
        _id: &str,
    ) -> impl Future<Output = Result<Option<Revision>, StoreError>> + Send {
        std::future::ready(Ok(None))
    }

    /// Stops the turn that is running in this conversation, in whichever process, and says whether
    /// there was one. It returns once the turn is saved and its lease is free, or has lapsed.
    fn stop(&self, id: &str) -> impl Future<Output = Result<bool, Error>> + Send {
        async move {
            let was_running = self.request_stop(id).await?;
            while was_running && self.is_stopping(id).await? {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            Ok(was_running)
        }
    }
}

/// A conversation as a store holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored {
    /// The revision of the latest commit.
    pub revision: Revision,
    /// The head of the latest commit.
    pub head: String,
    /// The records of all commits, in order.
    pub records: Vec<String>,
    /// Whose it is, in a store that keeps owners.
    pub owner: Option<String>,
}

impl Stored {
    /// What [`Store::load`] gives for a conversation that exists.
    pub fn new(revision: Revision, head: String, records: Vec<String>) -> Self {
        Self { revision, head, records, owner: None }
    }

    /// Reads it, without needing its swarm.
    pub fn state(&self) -> Result<State, Error> {
        State::decode(&self.head, &self.records)
    }
}

/// Names one commit.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Revision {
    /// Higher than that of each earlier commit.
    pub number: u64,
    /// Unique to the opened conversation that made it.
    pub writer: String,
}

/// One change to a stored conversation.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Commit {
    /// Which conversation.
    pub id: String,
    /// The latest revision that the writer knows to be stored. `None` for a new conversation.
    pub base: Option<Revision>,
    /// The revision after this commit.
    pub revision: Revision,
    /// Replaces the head.
    pub head: String,
    /// The position of the first of `records`, counted from 0.
    pub first_record: u64,
    /// Records to append. One whose position is taken is the same record again, from a commit
    /// whose answer was lost, and is skipped.
    pub records: Vec<String>,
    /// How long from now others are turned away. `None` releases the lease.
    pub lease: Option<Duration>,
    /// For listing.
    pub status: Status,
    /// In a fork, the [owner](Stored::owner) of its source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

impl Commit {
    /// The first commit of an idle conversation, with no records and no lease. A store's tests
    /// start from this and set the other fields.
    pub fn new(id: impl Into<String>, revision: Revision, head: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            base: None,
            revision,
            head: head.into(),
            first_record: 0,
            records: Vec::new(),
            lease: None,
            status: Status::Idle,
            owner: None,
        }
    }

    /// Whether this commit may follow what is stored. `leased` says that its lease still runs.
    pub fn check(&self, stored: Option<&Revision>, leased: bool) -> Result<(), StoreError> {
        let allowed = match stored {
            // A writer may follow itself, even where it never learnt that its last commit arrived.
            Some(stored) if stored.writer == self.revision.writer => {
                stored.number < self.revision.number
            }
            Some(_) if leased => return Err(StoreError::Busy),
            stored => stored == self.base.as_ref(),
        };
        if allowed { Ok(()) } else { Err(StoreError::Conflict) }
    }
}

/// Where a stored conversation stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Its last turn is finished.
    Idle,
    /// A turn is running, has failed, was cut short or waits at a `user` step.
    Open,
    /// The application stopped its last turn, which is unfinished.
    Stopped,
    /// A call waits for a decision, or has one and has not yet run.
    AwaitingApproval,
}

impl Status {
    /// Its name in JSON, such as `awaiting_approval`, for a store to keep in a column.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Open => "open",
            Self::Stopped => "stopped",
            Self::AwaitingApproval => "awaiting_approval",
        }
    }
}

/// The cause of the error that a store which serves one owner gives for a conversation that has
/// another owner, or none. It holds the id, and is the error's [`source`](std::error::Error::source).
#[derive(Debug, thiserror::Error)]
#[error("the conversation `{0}` does not belong to this owner")]
pub struct NotOwned(pub String);

/// Why a store did not do as asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum StoreError {
    /// Another writer holds the lease.
    Busy,
    /// The stored revision is not the one that the writer knows.
    Conflict,
    /// Anything else. A commit may or may not have been applied.
    Failed(Arc<dyn std::error::Error + Send + Sync>),
}

impl std::fmt::Display for StoreError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Busy => f.write_str("another worker is running this conversation"),
            Self::Conflict => f.write_str("this conversation has changed since it was opened"),
            Self::Failed(cause) => write!(f, "{cause}"),
        }
    }
}

// A derived `source` would give the `Arc`, which cannot be downcast to the database's error.
impl std::error::Error for StoreError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Failed(cause) => Some(&**cause),
            Self::Busy | Self::Conflict => None,
        }
    }
}

impl StoreError {
    /// Wraps a database's error, or any text.
    pub fn failed(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Failed(error.into().into())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::from(match error {
            StoreError::Busy => ErrorKind::Busy,
            StoreError::Conflict => ErrorKind::Conflict,
            StoreError::Failed(cause) => ErrorKind::Store(cause),
        })
    }
}

type Writing<'a> = BoxFuture<'a, Result<(), StoreError>>;

pub(crate) trait BoxedStore: Send + Sync {
    fn load<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Option<Stored>, StoreError>>;
    fn commit<'a>(&'a self, commit: &'a Commit) -> Writing<'a>;
    fn renew<'a>(&'a self, id: &'a str, writer: &'a str, lease: Duration) -> Writing<'a>;
    fn is_stopping<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<bool, StoreError>>;
}

impl<S: Store> BoxedStore for S {
    fn load<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Option<Stored>, StoreError>> {
        Box::pin(Store::load(self, id))
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Writing<'a> {
        Box::pin(Store::commit(self, commit))
    }

    fn renew<'a>(&'a self, id: &'a str, writer: &'a str, lease: Duration) -> Writing<'a> {
        Box::pin(Store::renew(self, id, writer, lease))
    }

    fn is_stopping<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<bool, StoreError>> {
        Box::pin(Store::is_stopping(self, id))
    }
}
