//! Chooses the moves of one conversation, and learns from where they lead.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use swarm_core::models::Request;
use swarm_core::{Declaration, PendingCall, ToolError};

use super::action::Action;
use super::adversary::{Adversary, Scene};
use super::corpus::Corpus;
use super::fingerprint;
use super::invariant::Fault;
use super::observation::{Digest, Observation};
use super::script::Move;

/// How many moves a conversation goes on for without seeing anything notable.
const PATIENCE: usize = 24;
/// How many of those moves are lost when the context changes to one that is not notable.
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
    /// How many moves the script had at first. Any after those are improvised.
    opening: usize,
    pub guide: Option<Guide>,
    pub played: Vec<Arc<Move>>,
    pub fault: Option<Fault>,
    /// The agents whose failure a `try` or an `or` catches.
    pub guarded: HashSet<String>,
    /// The moves ran out in a step that has a `try` or an `or`, so the swarm went on as after an
    /// outage. No script has that outage, so no fault after it counts.
    is_off_script: bool,
    is_over: bool,
    /// A move has asked for a stop, and the turn has yet to end.
    pub is_stopping: bool,
    /// The tools that have returned since the last move.
    returned: HashSet<u64>,
    /// A fingerprint of the deferred calls that waited when the turn began, if any did.
    outstanding: Option<u64>,
    last_action: Option<Action>,
    patience: usize,
    setback: usize,
    /// `None` once a tool may have changed the context.
    digest: Option<Digest>,
    last_context: u64,
    results: Vec<Observation>,
}

impl Player {
    pub fn new(script: Vec<Arc<Move>>, mut guide: Option<Guide>) -> Self {
        let mut setback = SETBACK;
        if let Some(Guide { adversary, .. }) = &mut guide {
            adversary.forget_results();
            // Some conversations have no setback, to find faults that show no progress along the
            // way.
            if adversary.rng.u8(..16) == 0 {
                setback = 0;
            }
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
        self.fault = self.fault.take().or(fault.filter(|_| !self.is_off_script));
    }

    /// What a person or the application does next.
    pub fn act<S: Declaration>(&mut self, scene: &Scene<'_, S>) -> Option<Arc<Move>> {
        if self.is_over {
            return None;
        }
        self.is_stopping = false;
        let deferred = scene.pending.iter().filter(|call| call.is_deferred());
        let deferred: BTreeSet<_> = deferred.map(PendingCall::tool).collect();
        let has_decided_call = scene.has_decided_call();
        self.outstanding = (has_decided_call || !deferred.is_empty())
            .then(|| fingerprint((deferred, has_decided_call)));
        self.observe(scene.waiting, scene.chat.context());
        self.next(|it| scene.fits(it), |adversary| adversary.act(scene))
    }

    /// What the model does next.
    pub fn reply(&mut self, request: &Request<'_>) -> Option<Arc<Move>> {
        if self.is_stopping {
            return None;
        }
        let (agent, is_guarded) = (request.agent, self.guarded.contains(request.agent));
        let improvise = |adversary: &mut Adversary| Some(adversary.answer(request, is_guarded));
        let next = self.next(|it| it.speaker() == Some(agent), improvise);
        self.is_off_script |= is_guarded && next.is_none();
        next
    }

    /// A tool may have changed the context.
    pub fn forget_context(&mut self) {
        self.digest = None;
    }

    pub fn read_result(&mut self, tool: &str, result: &Result<Value, ToolError>) {
        self.forget_context();
        let Some(guide) = self.guide.as_mut().filter(|_| !self.is_stopping) else { return };
        guide.adversary.read(result);
        if result.is_ok() && self.played.len() > self.opening {
            guide.adversary.count_success(tool);
        }
        // State in a dependency shows only in what tools return.
        self.results.push(match result {
            Ok(value) => Observation::new((tool, "value"), value),
            Err(error) => Observation::new((tool, "error"), error.to_string()),
        });
    }

    /// A script names only the tool, so it can stop only that tool's first result after a move.
    pub fn consider_stopping(&mut self, tool: &str) {
        if self.is_stopping || self.is_over || self.fault.is_some() {
            return;
        }
        let stop = Move::StopTool { tool: tool.into() };
        match (self.script.first(), &mut self.guide) {
            (Some(first), _) if **first == stop => drop(self.script.remove(0)),
            (None, Some(guide)) if self.played.len() < guide.depth => {
                if !self.returned.insert(fingerprint(tool)) || !guide.adversary.stops() {
                    return;
                }
            }
            _ => return,
        }
        self.record(Arc::new(stop));
    }

    fn record(&mut self, next: Arc<Move>) {
        self.is_stopping = next.action() == Some(Action::Stop);
        self.last_action = next.action().or(self.last_action);
        self.returned.clear();
        self.played.push(next);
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
        match &next {
            Some(next) => self.record(Arc::clone(next)),
            None => self.is_over = true,
        }
        next
    }

    /// Tells the corpus where the moves so far have led.
    pub fn observe(&mut self, place: impl std::hash::Hash, context: &impl Serialize) {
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
            Observation::new("context", (&place, digest.whole)),
            Observation::new(("outline", &place), digest.outline),
        ];
        // A waiting call or an action shows in no context, but changes what can follow from one.
        let circumstances =
            [self.outstanding, self.last_action.map(fingerprint)].into_iter().flatten();
        let circumstances = circumstances.map(|it| Observation::new((it, &place), digest.outline));
        let fields = digest.fields.iter().copied().filter(|_| has_changed);
        let observations =
            own.into_iter().chain(circumstances).chain(fields).chain(self.results.drain(..));
        if guide.corpus.visit(observations, &self.played) {
            if let Some(reply) = self.played.last().and_then(|last| last.reply()) {
                guide.adversary.remember(reply);
            }
            self.patience = PATIENCE;
        } else if has_changed && is_improvising {
            self.patience = self.patience.saturating_sub(self.setback);
        }
    }
}
