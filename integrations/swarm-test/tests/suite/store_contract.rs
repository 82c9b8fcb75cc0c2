//! `check_store` against stores that each break one rule.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use swarm_core::store::{Commit, Store, StoreError, Stored};
use tokio::task::yield_now;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    IgnoresLeases,
    RepeatsRecords,
    LeasesNeverLapse,
    ChecksBeforeItLocks,
    LoadsInTwoSteps,
    FoldsCase,
    RewritesJson,
    DropsStops,
}

type Row = (Stored, Option<Instant>);

#[derive(Clone)]
struct Flawed {
    flaw: Option<Flaw>,
    rows: Arc<Mutex<HashMap<String, Row>>>,
}

impl Flawed {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn key(&self, id: &str) -> String {
        if self.has(Flaw::FoldsCase) { id.to_lowercase() } else { id.into() }
    }

    fn get(&self, id: &str) -> Option<Row> {
        self.rows.lock().unwrap().get(&self.key(id)).cloned()
    }

    fn set(&self, id: &str, stored: Stored, lease: Option<Duration>) {
        let end = lease.map(|lease| Instant::now() + lease);
        self.rows.lock().unwrap().insert(self.key(id), (stored, end));
    }
}

impl Store for Flawed {
    async fn load(&self, id: &str) -> Result<Option<Stored>, StoreError> {
        let Some((mut stored, _)) = self.get(id) else { return Ok(None) };
        if self.has(Flaw::LoadsInTwoSteps) {
            yield_now().await;
            stored.records = self.get(id).unwrap().0.records;
        }
        if self.has(Flaw::RewritesJson) {
            stored.head = stored.head.parse::<serde_json::Value>().unwrap().to_string();
        }
        Ok(Some(stored))
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        let (stored, end) = self.get(&commit.id).unzip();
        let runs = |end| end > Instant::now() || self.has(Flaw::LeasesNeverLapse);
        let leased = end.flatten().is_some_and(runs) && !self.has(Flaw::IgnoresLeases);
        commit.check(stored.as_ref().map(|stored| &stored.revision), leased)?;
        if self.has(Flaw::ChecksBeforeItLocks) {
            yield_now().await;
        }
        let mut records = stored.map_or(Vec::new(), |stored| stored.records);
        if !self.has(Flaw::RepeatsRecords) {
            records.truncate(commit.first_record as usize);
        }
        records.extend(commit.records.iter().cloned());
        let stored = Stored::new(commit.revision.clone(), commit.head.clone(), records);
        self.set(&commit.id, stored, commit.lease);
        Ok(())
    }

    async fn renew(&self, id: &str, writer: &str, lease: Duration) -> Result<(), StoreError> {
        let held = self.get(id).filter(|(it, end)| end.is_some() && it.revision.writer == writer);
        self.set(id, held.ok_or(StoreError::Conflict)?.0, Some(lease));
        Ok(())
    }

    async fn request_stop(&self, id: &str) -> Result<bool, StoreError> {
        if !self.has(Flaw::DropsStops) {
            return Err(StoreError::failed(std::io::Error::from(std::io::ErrorKind::Unsupported)));
        }
        Ok(self.get(id).is_some_and(|(_, end)| end.is_some()))
    }
}

#[tokio::test(start_paused = true)]
async fn each_flaw_is_reported_under_its_rule() {
    let store = |flaw| Flawed { flaw, rows: Arc::default() };
    swarm_test::check_store(&store(None)).await.unwrap();
    for (flaw, rule) in [
        (Flaw::IgnoresLeases, "exactly when `Commit::check` allows it"),
        (Flaw::RepeatsRecords, "exactly when `Commit::check` allows it"),
        (Flaw::LeasesNeverLapse, "until it lapses"),
        (Flaw::ChecksBeforeItLocks, "exactly one is applied"),
        (Flaw::LoadsInTwoSteps, "the records of one commit"),
        (Flaw::DropsStops, "a stop reaches the turn"),
        (Flaw::FoldsCase, "kept exactly"),
        (Flaw::RewritesJson, "kept exactly"),
    ] {
        let error = swarm_test::check_store(&store(Some(flaw))).await.unwrap_err();
        assert!(error.to_string().contains(rule), "{flaw:?}: {error}");
    }
}
