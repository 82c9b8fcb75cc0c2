//! One worker's attempt at a request: an ordinary stored conversation, whose commits are handed
//! over as journal entries.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use swarm_core::store::{Commit, Store, StoreError, Stored};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tracing::Instrument;

use crate::answer::{Answer, PART_MIB, check_size};
use crate::{Error, ErrorKind};

/// Restate suspends an invocation that is silent for long, which the engine would take for a
/// crash. A cancellation, too, is noticed only between entries.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// What an attempt has done since its last entry. One with nothing in it is a heartbeat.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub commits: Vec<Commit>,
    pub answer: Option<Answer>,
}

enum Report {
    Commit(Commit, Option<oneshot::Sender<()>>),
    Answer(Answer),
}

/// The [`Store`] of one conversation during one request. Give it to `Swarm::open`.
#[derive(Clone)]
pub struct Journal(Arc<Inner>);

struct Inner {
    id: String,
    stored: Option<Stored>,
    loaded: AtomicBool,
    reports: mpsc::UnboundedSender<Report>,
}

impl Journal {
    /// The conversation's id, which is the object's key.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub(crate) fn was_loaded(&self) -> bool {
        self.0.loaded.load(Ordering::Relaxed)
    }
}

impl Store for Journal {
    async fn load(&self, id: &str) -> Result<Option<Stored>, StoreError> {
        if id != self.id() {
            let own = self.id();
            return Err(StoreError::failed(format!("this is the journal of `{own}`, not `{id}`")));
        }
        self.0.loaded.store(true, Ordering::Relaxed);
        Ok(self.0.stored.clone())
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        let bytes = serde_json::to_vec(commit).map_err(StoreError::failed)?.len();
        check_size("this step", bytes, PART_MIB).map_err(StoreError::failed)?;
        // Nothing starts after a commit that holds no lease. It shares an entry with the answer,
        // so that no replay finds a finished turn and cannot tell what it gave.
        let (release, released) = commit.lease.map(|_| oneshot::channel()).unzip();
        let report = Report::Commit(commit.clone(), release);
        self.0.reports.send(report).map_err(|_| StoreError::Conflict)?;
        match released {
            Some(released) => released.await.map_err(|_| StoreError::Conflict),
            None => Ok(()),
        }
    }

    /// Restate runs one request of a key at a time, so there is no lease to keep.
    async fn renew(&self, _: &str, _: &str, _: Duration) -> Result<(), StoreError> {
        Ok(())
    }
}

impl std::fmt::Debug for Journal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Journal").field("id", &self.id()).finish_non_exhaustive()
    }
}

/// The turn is a task of its own, so that its tools keep running while Restate is waited for.
pub(crate) struct Attempt {
    task: AbortHandle,
    reports: mpsc::UnboundedReceiver<Report>,
    /// Kept until it is acknowledged, since a cancellation drops the entry that is on its way.
    entry: Entry,
    waiting: Option<oneshot::Sender<()>>,
    cancelled: bool,
}

impl Attempt {
    pub fn start(
        id: &str,
        stored: Option<Stored>,
        work: impl FnOnce(Journal) -> BoxFuture<'static, Answer>,
    ) -> Self {
        let (sender, reports) = mpsc::unbounded_channel();
        let loaded = AtomicBool::new(false);
        let inner = Inner { id: id.to_owned(), stored, loaded, reports: sender.clone() };
        let work = AssertUnwindSafe(work(Journal(Arc::new(inner)))).catch_unwind();
        let task = async move {
            let panicked = |_| Err(Error::new(ErrorKind::Turn, "the worker's code panicked"));
            _ = sender.send(Report::Answer(work.await.unwrap_or_else(panicked)));
        };
        let task = tokio::spawn(task.in_current_span()).abort_handle();
        Self { task, reports, entry: Entry::default(), waiting: None, cancelled: false }
    }

    pub async fn next_entry(&mut self) -> Entry {
        while self.entry.answer.is_none() {
            match timeout(HEARTBEAT, self.reports.recv()).await {
                Ok(Some(Report::Commit(commit, release))) => {
                    self.entry.commits.push(commit);
                    if release.is_some() {
                        self.waiting = release;
                        break;
                    }
                }
                Ok(Some(Report::Answer(answer))) => self.entry.answer = Some(answer),
                Err(_) if !self.cancelled => return Entry::default(),
                Ok(None) | Err(_) => self.entry.answer = Some(Err(Error::cancelled())),
            }
        }
        self.entry.clone()
    }

    /// Lets the turn go on, once its commits are durable.
    pub fn release(&mut self) {
        self.entry.commits.clear();
        if let Some(waiting) = self.waiting.take() {
            _ = waiting.send(());
        }
    }

    /// Stops the turn, which then makes a last commit of the results that had arrived.
    pub fn cancel(&mut self) {
        self.cancelled = true;
        self.task.abort();
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.cancel();
    }
}
