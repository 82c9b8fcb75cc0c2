//! Conversation after conversation, until one fails or a bound is reached.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use swarm_core::Declaration;

use super::Explorer;
use super::adversary::Adversary;
use super::corpus::Corpus;
use super::counterexample::{Counterexample, Origin};
use super::coverage::Coverage;
use super::invariant::Fault;
use super::player::Guide;
use super::script::{Move, Script, length};
use super::shrink::shrink;
use super::story::Story;
use super::tracker::CoverageTracker;

/// The steps spent, after a fault is found, on looking for a shorter way to it.
const STEPS_FOR_A_SHORTER_WAY: u64 = 250;

pub(super) struct Failure {
    pub fault: Fault,
    pub moves: Vec<Arc<Move>>,
}

struct Search<'e, 'a, S: Declaration> {
    explorer: &'e Explorer<'a, S>,
    /// `None` while a conversation has it.
    guide: Option<Guide>,
    tracker: CoverageTracker,
    started: Instant,
}

impl<'e, 'a, S: Declaration> Search<'e, 'a, S> {
    fn new(explorer: &'e Explorer<'a, S>) -> Self {
        let start = explorer.unplayed();
        let tracker = CoverageTracker::new(start.chat.graph(), &explorer.actions);
        let guide = Guide {
            adversary: Adversary::new(explorer, start),
            corpus: Corpus::default(),
            contexts: HashSet::new(),
            depth: explorer.depth,
        };
        Self { explorer, guide: Some(guide), tracker, started: Instant::now() }
    }

    fn has_time(&self) -> bool {
        self.started.elapsed() < self.explorer.time_limit
    }

    /// Plays on from this opening, or else one of the corpus's, to at most `depth` moves.
    async fn converse(&mut self, opening: Option<Script>, depth: usize) -> Option<Failure> {
        let mut guide = self.guide.take()?;
        guide.depth = depth;
        let opening = opening.map(|script| script.0).unwrap_or_else(|| {
            let mut opening = guide.corpus.opening(&mut guide.adversary.rng);
            opening.truncate(depth - 1);
            guide.adversary.cut_for_an_action(&mut opening);
            opening
        });
        let player = self.explorer.play(opening, Some(guide), &mut self.tracker).await;
        self.guide = player.guide;
        self.tracker.count(&player.played);
        Some(Failure { fault: player.fault?, moves: player.played })
    }

    async fn next_failure(&mut self, until_steps: u64, depth: usize) -> Option<Failure> {
        while self.tracker.effort() < until_steps && self.has_time() {
            if let Some(failure) = self.converse(None, depth).await {
                return Some(failure);
            }
        }
        None
    }

    /// Shrinking only takes away, so it misses a shorter way that needs other calls.
    async fn shortest(&mut self, found: Failure) -> Failure {
        self.started = Instant::now();
        let mut best = shrink(self.explorer, found, || self.has_time()).await;
        let until = self.tracker.effort() + STEPS_FOR_A_SHORTER_WAY;
        while let depth @ 2.. = length(&best.moves).saturating_sub(1)
            && let Some(other) = self.next_failure(until, depth).await
        {
            if other.fault.culprit == best.fault.culprit && length(&other.moves) <= depth {
                best = shrink(self.explorer, other, || self.has_time()).await;
            }
        }
        best
    }

    fn coverage(self, out_of_time: bool) -> Coverage {
        self.tracker.into_coverage(self.guide.map_or(0, |guide| guide.contexts.len()), out_of_time)
    }
}

pub(super) async fn search<S: Declaration>(
    explorer: &Explorer<'_, S>,
) -> Result<Coverage, Counterexample> {
    let mut search = Search::new(explorer);
    let Some(found) = search.next_failure(explorer.steps, explorer.depth).await else {
        let out_of_time = search.tracker.effort() < explorer.steps;
        return Ok(search.coverage(out_of_time));
    };
    let origin = Some(Origin { seed: explorer.seed, steps: search.tracker.steps });
    Err(explain(explorer, search.shortest(found).await, origin).await)
}

pub(super) async fn replay<S: Declaration>(
    explorer: &Explorer<'_, S>,
    script: Script,
) -> Result<Coverage, Counterexample> {
    let mut search = Search::new(explorer);
    if let Some(failure) = search.converse(Some(script.clone()), 0).await {
        return Err(explain(explorer, failure, None).await);
    }
    let chat = explorer.unplayed().chat;
    let graph = chat.graph();
    let has_flow = |name: &str| {
        graph.flow_named(name).is_some() || explorer.flows.iter().any(|(known, _)| known == name)
    };
    let has_tool = |name: &str| graph.tools().any(|tool| tool.name == name);
    // The manager is `(manager)`, and a hook may ask the model under a name of its own.
    let has_speaker = |name: &str| {
        graph.agent_named(name).is_some()
            || name.starts_with('(')
            || search.tracker.has_spoken(name)
    };
    for played in &script.0 {
        let (kind, name) = match &**played {
            Move::Model { agent, .. }
            | Move::Outage { agent }
            | Move::Stop { agent }
            | Move::HandTo { agent, .. }
                if !has_speaker(agent) =>
            {
                ("agent", agent)
            }
            Move::StopTool { tool } if !has_tool(tool) => ("tool", tool),
            Move::Flow { name, .. } if !has_flow(name) => ("flow", name),
            _ => continue,
        };
        panic!("the script names the {kind} `{name}`, which `{}` lacks", graph.name);
    }
    Ok(search.coverage(false))
}

/// Plays a failure once more, to tell its story and to see that it repeats.
async fn explain<S: Declaration>(
    explorer: &Explorer<'_, S>,
    Failure { fault, moves }: Failure,
    origin: Option<Origin>,
) -> Counterexample {
    let mut story = Story::default();
    let again = explorer.play(moves.clone(), None, &mut story).await.fault;
    let repeats = again.is_some_and(|again| again.culprit == fault.culprit);
    Counterexample::new(fault, Script(moves), repeats.then_some(story), origin)
}
