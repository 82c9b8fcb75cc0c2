//! The ids and times of messages and steps.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// A message's id, written as a UUID.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct MessageId(Uuid);

impl MessageId {
    /// Sorts after every id that this process has made, which orders messages of the same moment.
    pub(crate) fn random() -> Self {
        Self(Uuid::now_v7())
    }

    /// An id that is the same each time that it is made from this number.
    pub(crate) fn numbered(number: u128) -> Self {
        Self(Uuid::from_u128(number))
    }

    pub(crate) fn number(self) -> u128 {
        self.0.as_u128()
    }

    /// Returns this id and moves on to the next, so that one random id seeds a whole turn.
    pub(crate) fn advance(&mut self) -> Self {
        std::mem::replace(self, Self(Uuid::from_u128(self.0.as_u128().wrapping_add(1))))
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The id of one run of a step or a flow, written as a UUID. A retry keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepId(pub(crate) MessageId);

impl StepId {
    /// Stands in while a record from format 1 is read.
    pub(crate) fn unknown() -> Self {
        Self(MessageId::default())
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A moment, saved as milliseconds since the Unix epoch.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Timestamp(u64);

impl Timestamp {
    /// Milliseconds since the Unix epoch.
    pub fn unix_millis(self) -> u64 {
        self.0
    }

    /// The time since `earlier`, or zero if the clock went back.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let elapsed = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self(elapsed.as_millis().try_into().unwrap_or(u64::MAX))
    }
}
