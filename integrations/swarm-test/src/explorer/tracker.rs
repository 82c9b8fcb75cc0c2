//! Records which agents, edges, tools and flows a search has reached.

use std::collections::HashSet;
use std::sync::Arc;

use swarm_core::graph::{Branch, Callee, Graph, Target, Then};
use swarm_core::history::{CallStatus, Cause};
use swarm_core::{Error, ErrorKind, Event, EventKind, PendingCall, Segment};

use super::action::Action;
use super::coverage::{Coverage, Kind, Part, Reach};
use super::fingerprint;
use super::run::Observer;
use super::script::Move;

/// An event that shows that a part of the swarm was reached.
#[derive(Hash)]
enum Milestone<'a> {
    Spoke(&'a str),
    Transfer(&'a str, &'a str, Cause),
    /// An agent's tool or nested chat ran. A tool step is its own caller.
    Called(&'a str, &'a str),
    Flow(&'a str),
    /// The step at this position of a flow started.
    Step(&'a str, usize),
    Escalated,
    Took(Action),
}

pub(super) struct CoverageTracker {
    pub steps: u64,
    conversations: u64,
    /// Each part's kind, its name and the milestone that shows it.
    declared: Vec<(Kind, String, u64)>,
    /// Each milestone that was seen, and whether its call or step succeeded.
    seen: HashSet<(u64, bool)>,
    untried: Vec<&'static str>,
    /// The latest action, until it is known whether the swarm has taken or refused it.
    attempt: Option<Action>,
}

impl CoverageTracker {
    pub fn new(graph: &Graph, actions: &[Action]) -> Self {
        let (mut declared, mut untried) = (declared(graph), Vec::new());
        for &action in Action::ALL.iter().filter(|action| action.applies_to(graph)) {
            let milestone = fingerprint(Milestone::Took(action));
            match actions.contains(&action) {
                true => declared.push((Kind::Action, action.name().into(), milestone)),
                false => untried.push(action.name()),
            }
        }
        Self { steps: 0, conversations: 0, declared, seen: HashSet::new(), untried, attempt: None }
    }

    pub fn count(&mut self, conversation: &[Arc<Move>]) {
        self.conversations += 1;
        self.settle_attempt(true);
        let replies = conversation.iter().filter(|played| played.reply().is_some());
        for agent in replies.filter_map(|played| played.speaker()) {
            self.steps += 1;
            self.seen.insert((fingerprint(Milestone::Spoke(agent)), true));
        }
    }

    fn settle_attempt(&mut self, was_taken: bool) {
        if let Some(action) = self.attempt.take() {
            self.seen.insert((fingerprint(Milestone::Took(action)), was_taken));
        }
    }

    /// A swarm of tool steps alone asks no model, so its conversations are what is bounded.
    pub fn effort(&self) -> u64 {
        self.steps.max(self.conversations)
    }

    pub fn has_spoken(&self, speaker: &str) -> bool {
        self.seen.contains(&(fingerprint(Milestone::Spoke(speaker)), true))
    }

    pub fn into_coverage(self, contexts: usize, out_of_time: bool) -> Coverage {
        let Self { steps, conversations, declared, seen, untried, .. } = self;
        let parts = declared.into_iter().map(|(kind, name, milestone)| {
            let reach =
                match (seen.contains(&(milestone, true)), seen.contains(&(milestone, false))) {
                    (true, _) => Reach::Reached,
                    (false, true) if kind == Kind::Edge => Reach::Reached,
                    (false, true) => Reach::OnlyFailed,
                    (false, false) => Reach::Never,
                };
            Part { kind, name, reach }
        });
        Coverage { steps, conversations, contexts, out_of_time, parts: parts.collect(), untried }
    }
}

impl Observer for CoverageTracker {
    fn acted(&mut self, next: &Move, _: &[PendingCall]) {
        self.settle_attempt(true);
        self.attempt = next.action();
    }

    /// An error before any event is a refusal, unless the turn got as far as asking a model.
    fn failed(&mut self, error: &Error) {
        self.settle_attempt(matches!(error.kind(), ErrorKind::Model(_) | ErrorKind::Stopped));
    }

    fn saw(&mut self, event: &Event) {
        self.settle_attempt(true);
        let (milestone, went_well) = match &event.kind {
            EventKind::Transfer(it) if it.cause == Cause::Escalation => {
                (Milestone::Escalated, true)
            }
            EventKind::Transfer(it) => (Milestone::Transfer(&it.from, &it.to, it.cause), true),
            EventKind::Result { call, .. } if call.started.is_some() => {
                (Milestone::Called(event.agent(), &call.name), call.status == CallStatus::Ok)
            }
            EventKind::StepFinished(step) => {
                (Milestone::Flow(step.path.name()), step.output.is_ok())
            }
            EventKind::StepStarted => match event.path.segments() {
                [.., flow, Segment { index: Some(index), .. }] => {
                    (Milestone::Step(&flow.name, *index), true)
                }
                _ => return,
            },
            _ => return,
        };
        self.seen.insert((fingerprint(milestone), went_well));
    }
}

fn declared(graph: &Graph) -> Vec<(Kind, String, u64)> {
    let mut parts = Vec::new();
    let mut add = |kind, name: String, milestone: Milestone<'_>| {
        // An agent that passes the conversation to itself makes no transfer.
        let is_loop = matches!(milestone, Milestone::Transfer(from, to, _) if from == to);
        let milestone = fingerprint(milestone);
        if !is_loop && !parts.iter().any(|(_, _, known)| *known == milestone) {
            parts.push((kind, name, milestone));
        }
    };
    let name_of = |agent: usize| &*graph.members[agent].agent.key.name;
    for (index, member) in graph.members.iter().enumerate() {
        let from = name_of(index);
        add(Kind::Agent, from.into(), Milestone::Spoke(from));
        for handoff in member.handoffs.iter() {
            let (to, milestone) = match handoff.to {
                Target::Agent(to) => {
                    (name_of(to), Milestone::Transfer(from, name_of(to), Cause::Handoff))
                }
                Target::Flow(to, _) => {
                    (&*graph.flows[to].name, Milestone::Called(from, graph.offered_name(handoff)))
                }
                _ => continue,
            };
            add(Kind::Edge, format!("{from} -> {to}"), milestone);
        }
        let mut route = |word: &str, to: &str, cause| {
            add(Kind::Edge, format!("{from} {word} {to}"), Milestone::Transfer(from, to, cause));
        };
        member.redirects.iter().for_each(|it| route("=>", name_of(it.to), Cause::Redirect));
        let jumps = member.agent.tools.iter().flat_map(|tool| tool.jumps.iter());
        for to in jumps.filter_map(|key| graph.jump_target(index, key)) {
            route("jumps to", name_of(to), Cause::Jump);
        }
        // An agent that is a step may never converse, and so never follow the default.
        let converses = member.then.is_some() || !graph.is_step(Callee::Agent(index));
        if converses && let Then::Agent(to) = graph.then_of(index) {
            route("then", name_of(to), Cause::Then);
        }
        for tool in member.agent.tools.iter() {
            add(Kind::Tool, format!("{from}.{}", tool.name), Milestone::Called(from, &tool.name));
        }
    }
    if let Some(to) = graph.escalate {
        add(Kind::Edge, format!("escalate to {}", name_of(to)), Milestone::Escalated);
    }
    for tool in graph.step_tools.iter() {
        add(Kind::Tool, tool.name.to_string(), Milestone::Called(&tool.name, &tool.name));
    }
    for flow in graph.flows.iter() {
        add(Kind::Flow, format!("flow {}", flow.name), Milestone::Flow(&flow.name));
        for (index, step) in flow.steps.iter().enumerate() {
            let lead = match &step.branch {
                Branch::Match { pattern, .. } | Branch::Arm { pattern } => format!("{pattern} =>"),
                Branch::Fallback => "or".to_owned(),
                _ => continue,
            };
            let name = format!("{}: {lead} {}", flow.name, graph.step_name(step.callee));
            add(Kind::Branch, name, Milestone::Step(&flow.name, index));
        }
    }
    parts
}
