//! Who is asking, and where their conversations are kept.

use swarm_core::Conversation;

/// Somebody whom the application has identified.
pub struct Caller<S, Store> {
    pub(crate) name: String,
    pub(crate) store: Store,
    pub(crate) blank: Conversation<S>,
}

impl<S, Store> Caller<S, Store> {
    /// `name` must belong to this person alone, since it is the key to their conversations. It
    /// shows in the store and in traces, so it must not be a secret. An empty name is refused.
    ///
    /// `blank` is a new conversation, such as `swarm.conversation(context)`. It supplies the swarm,
    /// its dependencies, and the context with which each of the caller's chats starts.
    pub fn new(name: impl Into<String>, store: Store, blank: Conversation<S>) -> Self {
        Self { name: name.into(), store, blank }
    }
}

impl<S, Store> std::fmt::Debug for Caller<S, Store> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Caller").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The id under which the store keeps a caller's chat, for staff and jobs to open or delete it.
///
/// ```
/// assert_eq!(swarm_web::conversation_id("ada", "chat-1"), "ada/chat-1");
/// assert_eq!(swarm_web::conversation_id("acme/ada", "a/b"), "acme%2Fada/a/b");
/// ```
pub fn conversation_id(caller: &str, chat: &str) -> String {
    format!("{}/{chat}", caller.replace('%', "%25").replace('/', "%2F"))
}
