//! Makes sure that a streaming caller ends up with exactly the reply's text.
//!
//! Only this layer knows what the caller has been shown. Those inside it emit
//! [`Delta::Restart`] before each new attempt, and it passes on only those that take text back.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::models::Delta;

/// The text that a caller has been shown since the last restart.
pub(crate) struct Delivery<'a> {
    caller: &'a (dyn Fn(Delta<'_>) + Send + Sync),
    shown: Mutex<String>,
}

impl<'a> Delivery<'a> {
    pub fn to(caller: &'a (dyn Fn(Delta<'_>) + Send + Sync)) -> Self {
        Self { caller, shown: Mutex::new(String::with_capacity(256)) }
    }

    /// Passes a delta on, unless it would change nothing.
    pub fn relay(&self, delta: Delta<'_>) {
        match delta {
            Delta::Text("") => return,
            Delta::Text(text) => self.shown().push_str(text),
            Delta::Restart if self.shown().is_empty() => return,
            Delta::Restart => self.shown().clear(),
        }
        (self.caller)(delta);
    }

    /// Sends the rest of `text`, or all of it again if the deltas so far were not its start.
    pub fn complete(&self, text: &str) {
        let rest = text.strip_prefix(self.shown().as_str());
        if rest.is_none() {
            self.relay(Delta::Restart);
        }
        self.relay(Delta::Text(rest.unwrap_or(text)));
    }

    fn shown(&self) -> MutexGuard<'_, String> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
