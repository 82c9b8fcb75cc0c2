//! The store that a conversation has on a worker, which hands its commits to the invocation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use swarm_core::RunHandle;
use swarm_core::store::{Commit, Store, StoreError, Stored};
use tokio::sync::{mpsc, oneshot, watch};

use crate::answer::{Answer, PART_MIB, check_size};
use crate::object::Object;
use crate::signal::{Input, Receipt};

/// What an attempt tells its invocation.
pub(crate) enum Report {
    /// With a sender, the turn waits until that says that the commit is durable.
    Commit(Commit, Option<oneshot::Sender<()>>),
    Receipt(Receipt),
    Answer(Answer),
}

/// The [`Store`] of one conversation during one request. Give it to `Swarm::open`.
#[derive(Clone)]
pub struct Journal(Arc<Inner>);

struct Inner {
    id: String,
    owner: Option<String>,
    stored: Option<Stored>,
    is_writable: bool,
    loaded: AtomicBool,
    reports: mpsc::UnboundedSender<Report>,
    control: watch::Sender<Control>,
}

/// A signal can come before the turn has started, when another worker has just taken it over.
#[derive(Default)]
struct Control {
    run: Option<RunHandle>,
    is_stopping: bool,
}

impl Journal {
    pub(crate) fn new(
        id: &str,
        object: &Object,
        is_writable: bool,
    ) -> (Self, mpsc::UnboundedReceiver<Report>) {
        let (reports, receiver) = mpsc::unbounded_channel();
        let (id, owner, stored) = (id.to_owned(), object.owner.clone(), object.stored.clone());
        let (loaded, control) = Default::default();
        let inner = Inner { id, owner, stored, is_writable, loaded, reports, control };
        (Self(Arc::new(inner)), receiver)
    }

    /// The conversation's id, which is the object's key.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Whose conversation it is, whoever made this request.
    pub fn owner(&self) -> Option<&str> {
        self.0.owner.as_deref()
    }

    pub(crate) fn was_loaded(&self) -> bool {
        self.0.loaded.load(Ordering::Relaxed)
    }

    pub(crate) fn report(&self, report: Report) {
        _ = self.0.reports.send(report);
    }

    /// Names the turn that signals go to.
    pub(crate) fn follow(&self, run: RunHandle) {
        self.control(|control| control.run = Some(run));
    }

    pub(crate) fn stop_turn(&self) {
        self.control(|control| control.is_stopping = true);
    }

    fn control(&self, change: impl FnOnce(&mut Control)) {
        self.0.control.send_modify(|control| {
            change(control);
            if let Control { run: Some(run), is_stopping: true } = control {
                run.stop();
            }
        });
    }

    /// Gives the message to the turn, and reports its receipt. A request that is no turn, such as
    /// `compact`, reports none.
    pub(crate) fn steer(&self, input: Input) {
        let (mut control, reports) = (self.0.control.subscribe(), self.0.reports.clone());
        tokio::spawn(async move {
            let run = control.wait_for(|control| control.run.is_some()).await.ok()?.run.clone()?;
            let receipt = match input {
                Input::Message(message) => run.steer(message).await,
                Input::Notice(notice) => run.notify(notice).await,
            };
            reports.send(Report::Receipt(receipt.map_err(Into::into))).ok()
        });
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
        if !self.0.is_writable {
            // The closure may save an edit of the context, which it makes again for each request.
            return match commit.lease {
                None => Ok(()),
                Some(_) => Err(StoreError::failed("this request only reads the conversation")),
            };
        }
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

    /// This is how a stop reaches a request that is no turn.
    async fn is_stopping(&self, _: &str) -> Result<bool, StoreError> {
        Ok(self.0.control.borrow().is_stopping)
    }
}

impl std::fmt::Debug for Journal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Journal").field("id", &self.id()).finish_non_exhaustive()
    }
}
