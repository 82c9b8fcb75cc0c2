//! A store in memory for one conversation, whatever its id, and one writer at a time.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use swarm_core::store::{Commit, Store, StoreError, Stored};

#[derive(Clone, Default)]
pub struct OneChat(pub Arc<Mutex<Option<Stored>>>);

impl Store for OneChat {
    async fn load(&self, _: &str) -> Result<Option<Stored>, StoreError> {
        Ok(self.0.lock().unwrap().clone())
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        let mut stored = self.0.lock().unwrap();
        let mut records = stored.take().map(|stored| stored.records).unwrap_or_default();
        assert_eq!(records.len() as u64, commit.first_record);
        records.extend_from_slice(&commit.records);
        *stored = Some(Stored::new(commit.revision.clone(), commit.head.clone(), records));
        Ok(())
    }

    async fn renew(&self, _: &str, _: &str, _: Duration) -> Result<(), StoreError> {
        Ok(())
    }
}
