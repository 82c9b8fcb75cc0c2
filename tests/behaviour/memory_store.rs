//! A store in memory that can fail, or lose its answer.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use swarm_core::store::{Commit, Status, Store, StoreError, Stored};
use tokio::time::Instant;

use crate::support::sleep;

/// An id that no other running test has. Opening a new conversation waits for a cancelled first
/// commit of the same id in any store, and on a paused clock that wait would take a whole lease.
pub fn own_id() -> String {
    format!("{:?}", std::thread::current().id())
}

#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Shelf>>);

#[derive(Default)]
struct Shelf {
    rows: HashMap<String, (Stored, Option<Instant>)>,
    statuses: HashMap<String, Status>,
    stopping: HashSet<String>,
    commits: usize,
    bytes: usize,
    fault: Option<(usize, Fault)>,
}

impl Shelf {
    fn is_leased(&self, id: &str) -> bool {
        self.rows.get(id).and_then(|row| row.1).is_some_and(|end| end > Instant::now())
    }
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

    pub fn status(&self, id: &str) -> Status {
        self.0.lock().unwrap().statuses[id]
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
            commit.check(row.map(|row| &row.0.revision), shelf.is_leased(&commit.id))?;
            let mut records = row.map(|row| row.0.records.clone()).unwrap_or_default();
            let known = records.len() - commit.first_record as usize;
            records.extend(commit.records.iter().skip(known).cloned());
            let stored = Stored::new(commit.revision.clone(), commit.head.clone(), records);
            let lease = commit.lease.map(|lease| Instant::now() + lease);
            if lease.is_none()
                || row.is_none_or(|row| row.0.revision.writer != stored.revision.writer)
            {
                shelf.stopping.remove(&commit.id);
            }
            shelf.statuses.insert(commit.id.clone(), commit.status);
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

    async fn request_stop(&self, id: &str) -> Result<bool, StoreError> {
        let mut shelf = self.0.lock().unwrap();
        let is_running = shelf.is_leased(id);
        shelf.stopping.extend(is_running.then(|| id.to_owned()));
        Ok(is_running)
    }

    async fn is_stopping(&self, id: &str) -> Result<bool, StoreError> {
        let shelf = self.0.lock().unwrap();
        Ok(shelf.stopping.contains(id) && shelf.is_leased(id))
    }
}

#[tokio::test(start_paused = true)]
async fn it_keeps_the_contract_of_a_store() {
    swarm_test::check_store(&Memory::default()).await.unwrap();
}
