//! The explorer's side of a running conversation: the swarm's model, and its last hook.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::models::{ModelError, ModelErrorKind, Reply, Request};
use swarm_core::{Context, Provider};

use super::invariant::{AfterCall, Invariant};
use super::player::Player;

/// The model's error once it has no move left.
pub(super) const SCRIPT_IS_OVER: &str = "the script is over";

/// Its error in a `Move::Outage`.
pub(super) const OUTAGE: &str = "the model is down";

/// A handle on the player, with the invariants that it checks.
#[allow(missing_debug_implementations, reason = "public only for a hidden method of `Subject`")]
pub struct Harness<C>(Arc<Parts<C>>);

struct Parts<C> {
    player: Mutex<Player>,
    invariants: Vec<Arc<Invariant<C>>>,
}

impl<C> Harness<C> {
    pub(super) fn new(player: Player, invariants: &[Arc<Invariant<C>>]) -> Self {
        Self(Arc::new(Parts { player: Mutex::new(player), invariants: invariants.to_vec() }))
    }

    pub(super) fn player(&self) -> MutexGuard<'_, Player> {
        self.0.player.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn check(&self, context: &C, call: Option<&AfterCall<'_, C>>) {
        let fault = self.0.invariants.iter().find_map(|invariant| invariant.judge(context, call));
        self.player().blame(fault);
    }
}

impl<C> Clone for Harness<C> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<C: Context> Provider for Harness<C> {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let next = self.player().reply(request);
        let reason = if next.is_some() { OUTAGE } else { SCRIPT_IS_OVER };
        next.and_then(|next| next.reply().cloned())
            .ok_or_else(|| ModelError::new(ModelErrorKind::Other, reason))
    }
}

impl<C: Context> Hook<C> for Harness<C> {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, C>) -> Result<(), Refusal> {
        match point {
            Point::Request(request) => self.player().observe(request.agent, at.context),
            // An earlier hook that withholds a result hides it from this one, so each context is
            // also checked before the next call can change it, and when the turn is over.
            Point::Call { .. } => {
                self.check(at.context, None);
                self.player().forget_context();
            }
            Point::Result { tool, result } => {
                let (context, history) = (at.context, at.history);
                self.check(context, Some(&AfterCall { tool, result, context, history, at: &at }));
                self.player().read_result(tool, result);
            }
            _ => {}
        }
        Ok(())
    }

    fn sees_replies(&self) -> bool {
        false
    }
}
