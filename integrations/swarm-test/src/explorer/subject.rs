//! What the closure given to `explore` may return.

use std::sync::Arc;

use swarm_core::hooks::Hook;
use swarm_core::models::ToolSpec;
use swarm_core::{Conversation, Declaration, Swarm};

use super::audit::Auditor;
use super::harness::Harness;

/// A swarm, or a tuple of a swarm and the dependencies that each of its conversations takes.
#[diagnostic::on_unimplemented(
    message = "a test cannot start a conversation with `{Self}`",
    note = "return the swarm, followed by any dependencies after its header's semicolon: \
            `|model| (Support::new(model, db), auth)`"
)]
pub trait Subject<S: Declaration> {
    #[doc(hidden)]
    fn start(self, harness: Harness<S::Context>, context: S::Context) -> Start<S>;

    /// A conversation on the swarm's own models.
    #[doc(hidden)]
    fn converse(self, hook: impl Hook<S::Context>, context: S::Context) -> Conversation<S>;
}

/// A fresh conversation.
#[allow(missing_debug_implementations, reason = "public only for a hidden method of `Subject`")]
pub struct Start<S> {
    pub(super) chat: Conversation<S>,
    /// For each agent, all that it can ever be offered.
    pub(super) possible_tools: Vec<Vec<Arc<ToolSpec>>>,
}

impl<S: Declaration> Start<S> {
    fn new<D>(
        swarm: Swarm<S, D>,
        harness: Harness<S::Context>,
        converse: impl FnOnce(&Swarm<S, D>) -> Conversation<S>,
    ) -> Self {
        // The items of an `each` step share a name, so only their order tells a script whose
        // reply is whose.
        let swarm = swarm.only_model(harness.model()).each_concurrency(1);
        let swarm = swarm.audit(|rules| Auditor { harness: harness.clone(), rules });
        let swarm = swarm.record_changes(true).hook(harness);
        let agents = swarm.graph().members.iter();
        let possible_tools =
            agents.map(|member| swarm.tool_specs(&member.agent.key.name)).collect();
        Self { chat: converse(&swarm), possible_tools }
    }
}

impl<S: Declaration> Subject<S> for Swarm<S, ()> {
    fn start(self, harness: Harness<S::Context>, context: S::Context) -> Start<S> {
        Start::new(self, harness, |swarm| swarm.conversation(context))
    }

    fn converse(self, hook: impl Hook<S::Context>, context: S::Context) -> Conversation<S> {
        self.hook(hook).conversation(context)
    }
}

macro_rules! with_dependencies {
    ($($name:ident: $Type:ident),*) => {
        impl<S: Declaration, $($Type: Send + Sync + 'static),*> Subject<S>
            for (Swarm<S, ($($Type,)*)>, $($Type),*)
        {
            fn start(self, harness: Harness<S::Context>, context: S::Context) -> Start<S> {
                let (swarm, $($name),*) = self;
                Start::new(swarm, harness, |swarm| swarm.conversation(context, $($name),*))
            }

            fn converse(
                self,
                hook: impl Hook<S::Context>,
                context: S::Context,
            ) -> Conversation<S> {
                let (swarm, $($name),*) = self;
                swarm.hook(hook).conversation(context, $($name),*)
            }
        }
    };
}

with_dependencies!(a: A);
with_dependencies!(a: A, b: B);
with_dependencies!(a: A, b: B, c: C);
with_dependencies!(a: A, b: B, c: C, d: D);
with_dependencies!(a: A, b: B, c: C, d: D, e: E);
with_dependencies!(a: A, b: B, c: C, d: D, e: E, f: F);
