//! Telling apart the answers that one message of the user's has had.

use std::collections::HashMap;

use swarm_core::History;
use swarm_core::history::Role;

use super::id_of;

/// How often the answer to each message has been taken back, by the id that the client knows.
pub(crate) fn times_taken_back(history: &History) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    let mut messages = Vec::from_iter(history.messages());
    // Undoing each rewind, the newest first, gives the history as that rewind found it.
    for rewind in history.rewinds().iter().rev() {
        messages.truncate(rewind.position);
        // An edit takes the message back with its answer, and a regeneration leaves it as the last.
        let mut candidates = rewind.messages.iter().chain(messages.iter().rev().copied());
        if let Some(question) = candidates.find(|message| message.role == Role::User) {
            *counts.entry(id_of(question)).or_default() += 1;
        }
        messages.extend(&rewind.messages);
    }
    counts
}
