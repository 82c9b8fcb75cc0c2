//! Writing a conversation to its store, and holding the lease on a running turn.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep_until};

use super::background::{self, Task, Uncancellable};
use crate::engine::{Cursor, ErrorKind, State};
use crate::history::MessageId;
use crate::store::{BoxedStore, Commit, Revision, Status, StoreError, Stored};

/// The `Turn` hooks of one turn, not yet started.
pub(super) type TurnHooks = BoxFuture<'static, Result<(), ErrorKind>>;

#[derive(Clone)]
pub(super) struct Writer {
    store: Arc<dyn BoxedStore>,
    pub id: Arc<str>,
    lease: Duration,
    /// The latest commit known to be stored, and how many records it had.
    confirmed: Option<Revision>,
    confirmed_records: u64,
    /// The latest commit that was tried.
    attempted: Revision,
    attempted_at: Instant,
    /// Records keep their positions across attempts, since a failed one may have arrived.
    unconfirmed: Vec<String>,
    encoded: Cursor,
    /// Hooks that wait for their turn to be saved, with the first revision that would hold it.
    waiting_hooks: Arc<Mutex<Vec<(u64, TurnHooks)>>>,
}

impl Writer {
    pub fn new(
        store: Arc<dyn BoxedStore>,
        id: &str,
        stored: Option<Stored>,
        state: &State,
        lease: Duration,
    ) -> Self {
        let number = stored.as_ref().map_or(0, |stored| stored.revision.number);
        Self {
            store,
            id: id.into(),
            lease,
            confirmed_records: stored.as_ref().map_or(0, |stored| stored.records.len() as u64),
            confirmed: stored.map(|stored| stored.revision),
            attempted: Revision { number, writer: MessageId::random().to_string() },
            attempted_at: Instant::now(),
            unconfirmed: Vec::new(),
            encoded: state.cursor(),
            waiting_hooks: Arc::default(),
        }
    }

    /// Encodes the state at once, so that the engine is free while the store works.
    pub fn commit<'w>(
        &'w mut self,
        state: &mut State,
        hold: bool,
    ) -> impl Future<Output = Result<(), StoreError>> + use<'w> {
        let commit = self.prepare(state, hold);
        async move {
            let commit = commit?;
            self.store.commit(&commit).await?;
            self.confirmed = Some(commit.revision);
            self.confirmed_records += self.unconfirmed.drain(..).len() as u64;
            Ok(())
        }
    }

    /// Keeps the hooks back until the next commit, or a later one, has succeeded.
    pub fn after_commit(&self, hooks: TurnHooks) {
        let mut waiting = self.waiting_hooks.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.push((self.attempted.number.saturating_add(1), hooks));
    }

    /// Forgets the hooks of a turn that the store has refused, and goes back to how it was before.
    pub fn roll_back(&mut self, before: Self) {
        *self = before;
        let mut waiting = self.waiting_hooks.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.retain(|(revision, _)| *revision <= self.attempted.number);
    }

    /// The hooks whose turns are saved, oldest first.
    pub fn due_hooks(&self) -> Vec<Uncancellable<Result<(), ErrorKind>>> {
        let saved = self.confirmed.as_ref().map_or(0, |revision| revision.number);
        let mut waiting = self.waiting_hooks.lock().unwrap_or_else(PoisonError::into_inner);
        let due = waiting.extract_if(.., |(revision, _)| *revision <= saved);
        due.map(|(_, hooks)| Uncancellable(Some(hooks))).collect()
    }

    /// Renews the lease for as long as it is polled, and finishes only if it is lost.
    pub async fn keep_lease(&self) -> StoreError {
        let interval = (self.lease / 3).clamp(Duration::from_millis(1), Duration::from_secs(3600));
        let mut renewed = self.attempted_at;
        loop {
            sleep_until(renewed + interval).await;
            renewed = Instant::now();
            match self.store.renew(&self.id, &self.attempted.writer, self.lease).await {
                Ok(()) => {}
                Err(StoreError::Failed(error)) => tracing::warn!(%error, "could not renew a lease"),
                Err(lost) => return lost,
            }
        }
    }

    /// Saves a cancelled turn and frees its lease. If this fails, the lease lapses by itself.
    pub fn save_in_background(&mut self, state: &mut State) {
        // With a base, it cannot create a conversation that has been deleted meanwhile.
        let base = self.confirmed.clone().unwrap_or_else(|| self.attempted.clone());
        let commit = self.prepare(state, false);
        let (mut writer, job) = (self.clone(), background::start(Task::Save(self.id.to_string())));
        background::spawn(async move {
            let saved = async {
                let mut commit = commit?;
                commit.base = Some(base);
                writer.store.commit(&commit).await.map(|()| commit.revision)
            };
            match saved.await {
                Ok(revision) => writer.confirmed = Some(revision),
                Err(StoreError::Failed(error)) => {
                    tracing::warn!(%error, "could not save a cancelled turn");
                }
                Err(_) => {}
            }
            drop(job);
            for hooks in writer.due_hooks() {
                _ = hooks.await;
            }
        });
    }

    fn prepare(&mut self, state: &mut State, hold: bool) -> Result<Commit, StoreError> {
        let head = state.encode(&mut self.encoded, &mut self.unconfirmed, self.confirmed_records);
        let head = head.map_err(StoreError::failed)?;
        self.attempted.number = self.attempted.number.saturating_add(1);
        self.attempted_at = Instant::now();
        let status = match state.is_open() {
            true if state.has_pending() => Status::AwaitingApproval,
            true => Status::Open,
            false => Status::Idle,
        };
        Ok(Commit {
            id: self.id.to_string(),
            base: self.confirmed.clone(),
            revision: self.attempted.clone(),
            head,
            first_record: self.confirmed_records,
            records: self.unconfirmed.clone(),
            lease: hold.then_some(self.lease),
            status,
        })
    }
}
