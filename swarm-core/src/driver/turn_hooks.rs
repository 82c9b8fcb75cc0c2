//! The `Turn` hooks, which run once for each turn that is saved, whatever becomes of its future.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;

use super::background;
use super::executor::Executor;
use super::session::Setup;
use crate::engine::{ErrorKind, State, Turn};
use crate::hooks::Point;
use crate::lock;

type Hooks = BoxFuture<'static, Result<(), ErrorKind>>;
type Queue = Mutex<Vec<(u64, Hooks)>>;

/// The hooks that have not started, each with the first revision that holds its turn. Without a
/// store, that is 0. Clones share the queue, so that a save in the background can run them.
#[derive(Clone, Default)]
pub(super) struct TurnHooks(Option<Arc<Queue>>);

impl TurnHooks {
    /// They own all that they read, since they may outlive the turn's future.
    pub fn push(&mut self, revision: u64, setup: &Setup, state: &State, turn: &Turn) {
        let (setup, turn) = (setup.clone(), turn.clone());
        let (context, history) = (state.context().clone(), state.history().clone());
        let hooks = Box::pin(async move {
            let executor = Executor::new(&setup, Default::default());
            executor.run_hooks(Point::Turn(&turn), &executor.site(&context, &history)).await
        });
        lock(self.0.get_or_insert_default()).push((revision, hooks));
    }

    /// Forgets those of a turn that the store has refused.
    pub fn forget_after(&self, revision: u64) {
        if let Some(queue) = &self.0 {
            lock(queue).retain(|(needed, _)| *needed <= revision);
        }
    }

    /// Those whose turns are saved as of this revision. They run oldest first, and give the answer
    /// on the newest.
    pub fn take_due(&self, saved: u64) -> Option<Due> {
        let mut queue = lock(self.0.as_ref()?);
        let due: Vec<_> = queue.extract_if(.., |(needed, _)| *needed <= saved).collect();
        (!due.is_empty()).then(|| {
            Due(Some(Box::pin(async move {
                let mut answer = Ok(());
                for (_, hooks) in due {
                    answer = hooks.await;
                }
                answer
            })))
        })
    }
}

/// Hooks that go on in the background if they are dropped unfinished.
pub(super) struct Due(Option<Hooks>);

impl Future for Due {
    type Output = Result<(), ErrorKind>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(hooks) = &mut self.0 else { return Poll::Pending };
        let answer = std::task::ready!(hooks.as_mut().poll(cx));
        self.0 = None;
        Poll::Ready(answer)
    }
}

impl Drop for Due {
    fn drop(&mut self) {
        if let Some(hooks) = self.0.take() {
            background::spawn(hooks);
        }
    }
}
