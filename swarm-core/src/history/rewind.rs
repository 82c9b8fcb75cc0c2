//! What a rewind took out of the history.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{History, Message, Timestamp, Transfer};

/// One `rewind` or `regenerate`, with what it took back. No model is shown this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rewind {
    /// When it happened.
    pub time: Timestamp,
    /// How many of the history's messages it left as they were.
    pub position: usize,
    /// The messages that followed those. One with a call that ran is still in the history too,
    /// under the same id and without its words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Arc<Message>>,
    /// In a fork, how many of those messages, from the first, came from its source. The source
    /// still has them, under the same ids.
    #[serde(default, skip_serializing_if = "super::is_zero")]
    pub inherited: usize,
    /// How many transfers it left as they were.
    pub(crate) transfer_position: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) transfers: Vec<Transfer>,
    /// How many records of steps it left as they were.
    pub(crate) step_position: usize,
}

impl Rewind {
    pub(crate) fn new(time: Timestamp, messages: usize, transfers: usize, steps: usize) -> Self {
        Self {
            time,
            position: messages,
            messages: Vec::new(),
            inherited: 0,
            transfer_position: transfers,
            transfers: Vec::new(),
            step_position: steps,
        }
    }

    /// The record of this rewind for a store that already holds this many messages and transfers.
    /// It leaves those out, since replaying the cut finds them again.
    pub(crate) fn beyond(&self, messages: usize, transfers: usize) -> Self {
        let mut record = self.clone();
        record.messages.drain(..messages.saturating_sub(self.position));
        record.transfers.drain(..transfers.saturating_sub(self.transfer_position));
        record
    }
}

impl History {
    /// Every rewind so far, oldest first.
    pub fn rewinds(&self) -> &[Rewind] {
        &self.0.rewinds
    }

    /// Moves the end of the history into the rewind, ahead of anything that it holds already.
    pub(crate) fn cut(&mut self, mut rewind: Rewind) {
        fn take<T>(log: &mut Vec<T>, position: usize, taken: &mut Vec<T>) {
            taken.splice(..0, log.drain(position.min(log.len())..));
        }
        let log = Arc::make_mut(&mut self.0);
        take(&mut log.messages, rewind.position, &mut rewind.messages);
        take(&mut log.transfers, rewind.transfer_position, &mut rewind.transfers);
        log.rewinds.push(rewind);
    }

    /// Undoes the latest cut, and gives the number of steps that it had left.
    pub(crate) fn undo_cut(&mut self) -> Option<usize> {
        let log = Arc::make_mut(&mut self.0);
        let rewind = log.rewinds.pop()?;
        log.messages.splice(rewind.position.., rewind.messages);
        log.transfers.splice(rewind.transfer_position.., rewind.transfers);
        Some(rewind.step_position)
    }

    pub(crate) fn forget_rewinds(&mut self) {
        Arc::make_mut(&mut self.0).rewinds.clear();
    }
}
