//! Writing a conversation to its store.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::background::{self, Task};
use super::lease::Lease;
use super::turn_hooks::TurnHooks;
use crate::engine::{Error, ErrorKind, Logs, State, Turn};
use crate::history::MessageId;
use crate::store::{BoxedStore, Commit, Revision, Status, StoreError, Stored};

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
    encoded: Logs,
    /// A finished turn whose last commit failed. `proceed` saves it and gives it.
    pub unsaved: Option<Box<Turn>>,
    /// In a fork, the owner of its source.
    pub owner: Option<String>,
}

impl Writer {
    pub fn new(
        store: Arc<dyn BoxedStore>,
        id: &str,
        stored: Option<Stored>,
        encoded: Logs,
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
            encoded,
            unsaved: None,
            owner: None,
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

    pub async fn save_finished_turn(&mut self, state: &mut State) -> Result<Turn, Error> {
        self.commit(state, false).await?;
        Ok(*self.unsaved.take().ok_or(ErrorKind::NothingOpen)?)
    }

    /// Whose the conversation is now. One that has been deleted is a conflict.
    pub async fn stored_owner(&self) -> Result<Option<String>, StoreError> {
        match self.store.load(&self.id).await? {
            None if self.confirmed.is_some() => Err(StoreError::Conflict),
            stored => Ok(stored.and_then(|stored| stored.owner)),
        }
    }

    pub fn saved_revision(&self) -> u64 {
        self.confirmed.as_ref().map_or(0, |revision| revision.number)
    }

    pub fn next_revision(&self) -> u64 {
        self.attempted.number.saturating_add(1)
    }

    /// Whether the latest commit that was tried is known to be stored.
    pub fn is_saved(&self) -> bool {
        self.saved_revision() == self.attempted.number
    }

    /// The lease that the latest commit took.
    pub fn lease(&self) -> Lease {
        Lease {
            store: Arc::clone(&self.store),
            id: Arc::clone(&self.id),
            writer: self.attempted.writer.clone(),
            length: self.lease,
            taken: self.attempted_at,
        }
    }

    /// Saves a cancelled turn and frees its lease. If this fails, the lease lapses by itself.
    pub fn save_in_background(&mut self, state: &mut State, hooks: TurnHooks) {
        // With a base, it cannot create a conversation that has been deleted meanwhile.
        let base = self.confirmed.clone().unwrap_or_else(|| self.attempted.clone());
        let commit = self.prepare(state, false);
        let jobs = [self.confirmed.as_ref(), Some(&self.attempted)].map(|revision| {
            let writer = revision.map(|revision| revision.writer.clone());
            background::start(Task::Save { id: Arc::clone(&self.id), writer })
        });
        let mut writer = self.clone();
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
            drop(jobs);
            if let Some(due) = hooks.take_due(writer.saved_revision()) {
                _ = due.await;
            }
        });
    }

    fn prepare(&mut self, state: &mut State, hold: bool) -> Result<Commit, StoreError> {
        let head = state.encode(&mut self.encoded, &mut self.unconfirmed, self.confirmed_records);
        let head = head.map_err(StoreError::failed)?;
        self.attempted.number = self.next_revision();
        self.attempted_at = Instant::now();
        let status = match state.is_open() {
            _ if state.awaits_decisions() => Status::AwaitingApproval,
            true if state.is_stopped() => Status::Stopped,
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
            owner: self.owner.clone(),
        })
    }
}
