//! A conversation's tie to its store: what is committed, and the lease on a running turn.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::engine::{Cursor, Data, Turn};
use crate::history::MessageId;
use crate::store::{BoxedStore, Commit, Revision, Status, StoreError, Stored};

#[derive(Clone)]
pub(super) struct Link {
    store: Arc<dyn BoxedStore>,
    id: Arc<str>,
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
    /// A finished turn whose last commit failed. `proceed` saves it and gives it.
    pub unreported: Option<Turn>,
}

impl Link {
    pub fn new(
        store: Arc<dyn BoxedStore>,
        id: &str,
        stored: Option<Stored>,
        data: &Data,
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
            encoded: data.cursor(),
            unreported: None,
        }
    }

    pub fn id(&self) -> Arc<str> {
        Arc::clone(&self.id)
    }

    /// Takes its copy of `data` at once, so that the engine is free while the store works.
    pub fn commit<'l>(
        &'l mut self,
        data: &Data,
        hold: bool,
    ) -> impl Future<Output = Result<(), StoreError>> + use<'l> {
        let commit = self.prepare(data, hold);
        async move {
            let commit = commit?;
            self.store.commit(&commit).await?;
            self.confirmed = Some(commit.revision);
            self.confirmed_records += self.unconfirmed.drain(..).len() as u64;
            Ok(())
        }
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
    pub fn release_in_background(&mut self, data: &Data) {
        if let (Ok(runtime), Ok(commit)) =
            (tokio::runtime::Handle::try_current(), self.prepare(data, false))
        {
            let store = Arc::clone(&self.store);
            runtime.spawn(async move {
                if let Err(StoreError::Failed(error)) = store.commit(&commit).await {
                    tracing::warn!(%error, "could not save a cancelled turn");
                }
            });
        }
    }

    fn prepare(&mut self, data: &Data, hold: bool) -> Result<Commit, StoreError> {
        let head = data.encode_head().map_err(StoreError::failed)?;
        self.unconfirmed.extend(data.encode_records(self.encoded).map_err(StoreError::failed)?);
        self.encoded = data.cursor();
        self.attempted.number = self.attempted.number.saturating_add(1);
        self.attempted_at = Instant::now();
        let status = match data.pending().next() {
            Some(_) => Status::AwaitingApproval,
            None if data.is_open() => Status::Open,
            None => Status::Idle,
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
