//! A store in memory that can fail, or lose its answer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use swarm_core::store::{Commit, Store, StoreError, Stored};
use tokio::time::Instant;

use crate::support::sleep;

#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Shelf>>);

#[derive(Default)]
struct Shelf {
    rows: HashMap<String, (Stored, Option<Instant>)>,
    commits: usize,
    bytes: usize,
    fault: Option<(usize, Fault)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Fails,
    LosesItsAnswer,
    /// This commit and all that follow fail, as if the worker had died.
    Dies,
}

impl Memory {
    /// Says which commit from now goes wrong, counted from 1, and how.
    pub fn set_fault(&self, fault: Option<(usize, Fault)>) {
        let mut shelf = self.0.lock().unwrap();
        (shelf.commits, shelf.fault) = (0, fault);
    }

    pub fn delete(&self, id: &str) {
        self.0.lock().unwrap().rows.remove(id);
    }

    /// All that it holds of a conversation.
    pub fn text(&self, id: &str) -> Option<String> {
        let shelf = self.0.lock().unwrap();
        shelf.rows.get(id).map(|(stored, _)| stored.records.concat() + &stored.head)
    }

    /// The size of all commits so far.
    pub fn bytes_written(&self) -> usize {
        self.0.lock().unwrap().bytes
    }
}

impl Store for Memory {
    async fn load(&self, id: &str) -> Result<Option<Stored>, StoreError> {
        Ok(self.0.lock().unwrap().rows.get(id).map(|row| row.0.clone()))
    }

    async fn commit(&self, commit: &Commit) -> Result<(), StoreError> {
        sleep(1).await;
        let mut shelf = self.0.lock().unwrap();
        shelf.commits += 1;
        shelf.bytes += commit.head.len() + commit.records.iter().map(String::len).sum::<usize>();
        let fault = match shelf.fault {
            Some((at, fault)) if shelf.commits == at => Some(fault),
            Some((at, Fault::Dies)) if shelf.commits > at => Some(Fault::Dies),
            _ => None,
        };
        if fault.is_none_or(|fault| fault == Fault::LosesItsAnswer) {
            let row = shelf.rows.get(&commit.id);
            let leased = row.and_then(|row| row.1).is_some_and(|end| end > Instant::now());
            commit.check(row.map(|row| &row.0.revision), leased)?;
            let mut records = row.map(|row| row.0.records.clone()).unwrap_or_default();
            let known = records.len() - commit.first_record as usize;
            records.extend(commit.records.iter().skip(known).cloned());
            let stored = Stored::new(commit.revision.clone(), commit.head.clone(), records);
            let lease = commit.lease.map(|lease| Instant::now() + lease);
            shelf.rows.insert(commit.id.clone(), (stored, lease));
        }
        fault.map_or(Ok(()), |_| Err(StoreError::failed("the disk is full")))
    }

    async fn renew(&self, id: &str, writer: &str, lease: Duration) -> Result<(), StoreError> {
        match self.0.lock().unwrap().rows.get_mut(id) {
            Some((stored, Some(end))) if stored.revision.writer == writer => {
                *end = Instant::now() + lease;
                Ok(())
            }
            _ => Err(StoreError::Conflict),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn it_keeps_the_contract_of_a_store() {
    swarm_test::check_store(&Memory::default()).await.unwrap();
}
