//! What the function that makes a swarm for a test may return.

use swarm_core::{Conversation, Declaration, Swarm};

/// A swarm, or a tuple of a swarm and the dependencies that each of its conversations takes.
#[diagnostic::on_unimplemented(
    message = "a test cannot start a conversation with `{Self}`",
    note = "return the swarm, followed by any dependencies after its header's semicolon: \
            `|model| (Support::new(model, db), auth)`"
)]
pub trait Subject<S: Declaration> {
    #[doc(hidden)]
    type Dependencies;

    /// Starts a conversation with the swarm as `prepare` leaves it.
    #[doc(hidden)]
    fn converse(
        self,
        context: S::Context,
        prepare: impl FnOnce(Swarm<S, Self::Dependencies>) -> Swarm<S, Self::Dependencies>,
    ) -> Conversation<S>;
}

impl<S: Declaration> Subject<S> for Swarm<S, ()> {
    type Dependencies = ();

    fn converse(self, context: S::Context, prepare: impl FnOnce(Self) -> Self) -> Conversation<S> {
        prepare(self).conversation(context)
    }
}

macro_rules! with_dependencies {
    ($($name:ident: $Type:ident),*) => {
        impl<S: Declaration, $($Type: Send + Sync + 'static),*> Subject<S>
            for (Swarm<S, ($($Type,)*)>, $($Type),*)
        {
            type Dependencies = ($($Type,)*);

            fn converse(
                self,
                context: S::Context,
                prepare: impl FnOnce(Swarm<S, Self::Dependencies>) -> Swarm<S, Self::Dependencies>,
            ) -> Conversation<S> {
                let (swarm, $($name),*) = self;
                prepare(swarm).conversation(context, $($name),*)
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
