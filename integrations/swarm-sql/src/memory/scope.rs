//! Whose memories a conversation reads and adds to.

use swarm_core::history::Change;
use swarm_core::serde_json::Value;
use swarm_core::{Turn, data};

/// How a scope's field is saved, which finds it wherever in the context it is kept.
const FIELD: &str = "memory_scope";

/// The label of a call whose tool left a scope.
pub(super) const LEFT: &str = "left_memory_scope";

/// Whose memories these are, such as a customer's id. It is the context, or a part of it.
///
/// The default is nobody's: nothing is remembered or recalled until the application, or a tool
/// such as one that signs the user in, assigns a scope.
#[data]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryScope {
    memory_scope: Option<String>,
}

impl MemoryScope {
    /// The scope of this name: 1 to 1,024 bytes without a NUL, compared exactly.
    pub fn new(name: impl Into<String>) -> Self {
        Self { memory_scope: Some(name.into()) }
    }

    /// Its name, or `None` for nobody's.
    pub fn name(&self) -> Option<&str> {
        self.memory_scope.as_deref()
    }

    /// Whether a tool left a scope during the turn, which then holds the words of two owners.
    pub(super) fn was_left_in(turn: &Turn) -> bool {
        let own = turn.transcript().into_iter().flat_map(|message| &message.calls);
        let mut calls = turn.closed_calls().chain(own);
        // A call that was saved in format 1 has its changes, and no labels.
        calls.any(|call| call.labels.iter().any(|it| it == LEFT) || call.changes.iter().any(leaves))
    }
}

/// Whether the change takes a scope away or replaces it.
pub(super) fn leaves(change: &Change) -> bool {
    let key = change.path.rsplit('/').next().unwrap_or_default();
    change.before.as_ref().is_some_and(|before| names_a_scope(key, before))
}

/// Looks inside too, since a tool may drop a whole account with the scope in it.
fn names_a_scope(key: &str, value: &Value) -> bool {
    match value {
        Value::String(_) => key == FIELD,
        Value::Object(fields) => fields.iter().any(|(key, value)| names_a_scope(key, value)),
        Value::Array(items) => items.iter().any(|item| names_a_scope("", item)),
        _ => false,
    }
}
