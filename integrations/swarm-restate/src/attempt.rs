//! One worker's attempt at a request: an ordinary stored conversation, whose commits are handed
//! over as journal entries.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use swarm_core::store::Commit;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout};
use tracing::Instrument;

use crate::answer::Answer;
use crate::journal::Report;
use crate::signal::Receipt;
use crate::{Error, ErrorKind, Journal};

/// Restate suspends an invocation that is silent for long, which the engine would take for a
/// crash. Signals and a cancellation, too, are noticed only between entries.
const HEARTBEAT: Duration = Duration::from_millis(500);

/// How long a cancelled attempt may stay silent before it is given up.
const GRACE: Duration = Duration::from_secs(2);

/// What an attempt has done since its last entry. One with nothing in it is a heartbeat.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub commits: Vec<Commit>,
    pub answer: Option<Answer>,
    /// The receipt for the oldest steering message that is still waiting for one.
    pub receipt: Option<Receipt>,
    /// Whether to look for signals. That takes a timer, which a quick turn is spared.
    #[serde(default)]
    pub listens: bool,
}

/// The turn is a task of its own, so that its tools keep running while Restate is waited for.
pub(crate) struct Attempt {
    pub journal: Journal,
    task: AbortHandle,
    started: Instant,
    reports: mpsc::UnboundedReceiver<Report>,
    /// Kept until it is acknowledged, since a cancellation drops the entry that is on its way.
    entry: Entry,
    waiting: Option<oneshot::Sender<()>>,
}

impl Attempt {
    pub fn start(
        journal: Journal,
        reports: mpsc::UnboundedReceiver<Report>,
        work: BoxFuture<'static, Answer>,
    ) -> Self {
        let (work, reporter) = (AssertUnwindSafe(work).catch_unwind(), journal.clone());
        let task = async move {
            let panicked = |_| Err(Error::new(ErrorKind::Turn, "the worker's code panicked"));
            reporter.report(Report::Answer(work.await.unwrap_or_else(panicked)));
        };
        let (task, started) = (tokio::spawn(task.in_current_span()).abort_handle(), Instant::now());
        Self { journal, task, started, reports, entry: Entry::default(), waiting: None }
    }

    pub async fn next_entry(&mut self, is_cancelled: bool) -> Entry {
        while !self.is_due() {
            let patience = if is_cancelled { GRACE } else { HEARTBEAT };
            match timeout(patience, self.reports.recv()).await {
                Ok(Some(Report::Commit(commit, release))) => {
                    self.entry.commits.push(commit);
                    self.waiting = release;
                }
                Ok(Some(Report::Receipt(receipt))) => self.entry.receipt = Some(receipt),
                Ok(Some(Report::Answer(answer))) => self.entry.answer = Some(answer),
                Err(_) if !is_cancelled => return Entry { listens: true, ..Entry::default() },
                Ok(None) | Err(_) => self.entry.answer = Some(Err(Error::cancelled())),
            }
        }
        Entry { listens: self.started.elapsed() >= HEARTBEAT, ..self.entry.clone() }
    }

    fn is_due(&self) -> bool {
        let Entry { commits, answer, receipt, .. } = &self.entry;
        answer.is_some() || self.waiting.is_some() || (receipt.is_some() && commits.is_empty())
    }

    pub fn forget_receipt(&mut self) {
        self.entry.receipt = None;
    }

    /// Lets the turn go on, once its commits are durable.
    pub fn release(&mut self) {
        self.entry.commits.clear();
        if let Some(waiting) = self.waiting.take() {
            _ = waiting.send(());
        }
    }
}

/// A worker that has lost its invocation must not go on with the turn.
impl Drop for Attempt {
    fn drop(&mut self) {
        self.journal.stop_turn();
        self.task.abort();
    }
}
