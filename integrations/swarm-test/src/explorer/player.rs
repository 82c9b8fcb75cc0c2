//! The explorer's side of a running conversation: the swarm's model, and its last hook.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use swarm_core::hooks::{At, Hook, Point, Refusal};
use swarm_core::models::{ModelError, ModelErrorKind, Reply, Request};
use swarm_core::{Context, Provider};

use super::adversary::{Adversary, Waiting};
use super::corpus::{Corpus, Digest, Sight};
use super::invariant::{AfterCall, Fault, Invariant};
use super::script::Move;

/// The model's error once it has no move left.
pub(super) const SCRIPT_IS_OVER: &str = "the script is over";

/// How many moves a conversation goes on for without seeing anything notable.
const PATIENCE: usize = 24;
/// The part of that which is lost on straying to a context that is not notable.
const SETBACK: usize = 8;

/// What lasts from one conversation of a search to the next.
pub(super) struct Guide {
    pub adversary: Adversary,
    pub corpus: Corpus,
    pub contexts: HashSet<u64>,
    pub depth: usize,
}

/// One conversation's moves. It follows its script, and then its guide if it has one.
#[derive(Default)]
pub(super) struct Player {
    script: Vec<Arc<Move>>,
    /// The length of the whole script.
    opening: usize,
    pub guide: Option<Guide>,
    pub played: Vec<Arc<Move>>,
    pub fault: Option<Fault>,
    is_over: bool,
    patience: usize,
    setback: usize,
    /// `None` once a tool may have changed the context.
    digest: Option<Digest>,
    last_context: u64,
    results: Vec<Sight>,
}

impl Player {
    pub fn new(script: Vec<Arc<Move>>, mut guide: Option<Guide>) -> Self {
        let mut setback = SETBACK;
        if let Some(Guide { adversary, .. }) = &mut guide {
            adversary.forget_results();
            // Some conversations wander freely, for faults that no one step comes visibly nearer to.
            setback *= usize::from(adversary.rng.u8(..16) > 0);
        }
        Self {
            opening: script.len(),
            script,
            guide,
            patience: PATIENCE,
            setback,
            ..Self::default()
        }
    }

    pub fn blame(&mut self, fault: Option<Fault>) {
        self.fault = self.fault.take().or(fault);
    }

    /// What a person or the application does next.
    pub fn act(&mut self, waiting: Waiting, context: &impl Serialize) -> Option<Arc<Move>> {
        if self.is_over {
            return None;
        }
        self.look_around(waiting, context);
        let decides = waiting == Waiting::Decision;
        let fits = |it: &Move| match it {
            Move::Model { .. } => false,
            Move::Approve | Move::Reject => decides,
            Move::User(_) | Move::Flow { .. } => !decides,
        };
        self.next(fits, |adversary| adversary.act(waiting))
    }

    /// Parallel steps ask in any order, so each takes the first move that is meant for it.
    fn next(
        &mut self,
        fits: impl Fn(&Move) -> bool,
        improvise: impl FnOnce(&mut Adversary) -> Option<Move>,
    ) -> Option<Arc<Move>> {
        let next = match (self.script.iter().position(|it| fits(it)), &mut self.guide) {
            _ if self.fault.is_some() => None,
            (Some(place), _) => Some(self.script.remove(place)),
            (None, Some(guide)) if self.patience > 0 && self.played.len() < guide.depth => {
                self.patience -= 1;
                improvise(&mut guide.adversary).map(Arc::new)
            }
            (None, _) => None,
        };
        self.is_over |= next.is_none();
        self.played.extend(next.clone());
        next
    }

    /// Tells the corpus where the moves so far have led.
    fn look_around(&mut self, place: impl std::hash::Hash, context: &impl Serialize) {
        let Some(guide) = &mut self.guide else { return };
        let is_fresh = self.digest.is_none();
        let is_improvising = self.played.len() > self.opening;
        let digest = self
            .digest
            .get_or_insert_with(|| Digest::of(&serde_json::to_value(context).unwrap_or_default()));
        let has_changed = std::mem::replace(&mut self.last_context, digest.whole) != digest.whole;
        if is_fresh {
            guide.contexts.insert(digest.whole);
        }
        let own = [
            Sight::new("context", (&place, digest.whole)),
            Sight::new(("outline", &place), digest.outline),
        ];
        let fields = digest.fields.iter().copied().filter(|_| has_changed);
        let sights = own.into_iter().chain(fields).chain(self.results.drain(..));
        if guide.corpus.visit(sights, &self.played) {
            if let Some(reply) = self.played.last().and_then(|last| last.reply()) {
                guide.adversary.remember(reply);
            }
            self.patience = PATIENCE;
        } else if has_changed && is_improvising {
            self.patience = self.patience.saturating_sub(self.setback);
        }
    }
}

/// A handle on the player, with the invariants that it checks.
pub struct Referee<C>(Arc<Parts<C>>);

struct Parts<C> {
    player: Mutex<Player>,
    invariants: Vec<Arc<Invariant<C>>>,
}

impl<C> Referee<C> {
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

impl<C> Clone for Referee<C> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<C: Context> Provider for Referee<C> {
    async fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let next = self.player().next(
            |it| it.speaker() == Some(request.agent),
            |adversary| {
                Some(Move::Model { agent: request.agent.into(), reply: adversary.reply(request) })
            },
        );
        next.and_then(|next| next.reply().cloned())
            .ok_or_else(|| ModelError::new(ModelErrorKind::Other, SCRIPT_IS_OVER))
    }
}

impl<C: Context> Hook<C> for Referee<C> {
    async fn on(&self, point: Point<'_, '_>, at: At<'_, C>) -> Result<(), Refusal> {
        match point {
            Point::Request(request) => self.player().look_around(request.agent, at.context),
            // An earlier hook that withholds a result hides it from this one, so each context is
            // also checked before the next call can change it, and when the turn is over.
            Point::Call { .. } => {
                self.check(at.context, None);
                self.player().digest = None;
            }
            Point::Result { tool, result } => {
                let (context, history) = (at.context, at.history);
                self.check(context, Some(&AfterCall { tool, result, context, history, at: &at }));
                let player = &mut *self.player();
                player.digest = None;
                if let Some(guide) = &mut player.guide {
                    guide.adversary.read(result);
                    // State in a dependency shows only in what tools return.
                    player.results.push(match result {
                        Ok(value) => Sight::new((tool, "value"), value),
                        Err(error) => Sight::new((tool, "error"), error.to_string()),
                    });
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn sees_replies(&self) -> bool {
        false
    }
}
