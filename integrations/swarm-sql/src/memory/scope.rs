//! Whose memories a conversation reads and adds to.

use swarm_core::history::Change;
use swarm_core::{Turn, data};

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
    /// The field's name finds it wherever in the context it is kept.
    pub(super) fn was_left_in(turn: &Turn) -> bool {
        let leaves = |change: &Change| {
            change.path.ends_with("/memory_scope")
                && change.before.as_ref().is_some_and(|name| name.is_string())
        };
        let calls = turn.transcript().into_iter().flat_map(|message| &message.calls);
        calls.flat_map(|call| &call.changes).any(leaves)
    }
}
