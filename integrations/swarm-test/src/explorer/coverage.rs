//! What a search reached, and what it never did.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use swarm_core::graph::{Callee, Graph, Target, Then};
use swarm_core::history::{CallStatus, Cause};
use swarm_core::{Event, EventKind};

use super::fingerprint;
use super::run::Observer;
use super::script::Move;
use super::story::one_line;

/// What a search that found no fault reached. It is evidence, and no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    steps: u64,
    conversations: u64,
    contexts: usize,
    out_of_time: bool,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Part {
    kind: Kind,
    name: String,
    reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Agent,
    Edge,
    Tool,
    Flow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    Never,
    OnlyFailed,
    Reached,
}

impl Coverage {
    /// The model replies that were played, each with all of its calls.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The conversations that were played, each with a fresh swarm.
    pub fn conversations(&self) -> u64 {
        self.conversations
    }

    /// The different contexts that were seen.
    pub fn contexts(&self) -> usize {
        self.contexts
    }

    /// The agents that never spoke, the edges never taken, and the tools and flows that never ran
    /// or never succeeded: `billing`, `triage -> billing`, `billing.refund`, `flow status`.
    pub fn missed(&self) -> Vec<&str> {
        let missed = self.parts.iter().filter(|part| part.reach != Reach::Reached);
        missed.map(|part| &*part.name).collect()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { steps, conversations, contexts, .. } = self;
        let cut = if self.out_of_time { " before the time limit cut it short" } else { "" };
        writeln!(f, "No fault found{cut}. This is a search, not a proof.")?;
        write!(f, "  steps: {steps}, conversations: {conversations}, contexts: {contexts}")?;
        let titles = ["agents", "edges", "tools", "flows"];
        for (kind, title) in
            [Kind::Agent, Kind::Edge, Kind::Tool, Kind::Flow].into_iter().zip(titles)
        {
            let parts = || self.parts.iter().filter(|part| part.kind == kind);
            let names = |reach| -> Vec<_> {
                parts().filter(|part| part.reach == reach).map(|it| one_line(&it.name)).collect()
            };
            let (reached, total) = (names(Reach::Reached), parts().count());
            if total > 0 {
                write!(f, "\n  {title}: {} of {total}", reached.len())?;
            }
            for (label, names) in [
                ("reached", reached),
                ("NEVER succeeded", names(Reach::OnlyFailed)),
                ("NEVER reached", names(Reach::Never)),
            ] {
                if !names.is_empty() {
                    write!(f, "\n    {label}: {}", names.join(", "))?;
                }
            }
        }
        Ok(())
    }
}

/// Something that can be seen to happen.
#[derive(Hash)]
enum Mark<'a> {
    Spoke(&'a str),
    Transfer(&'a str, &'a str, Cause),
    /// An agent's tool or nested chat ran. A tool step is its own caller.
    Called(&'a str, &'a str),
    Flow(&'a str),
    Escalated,
}

pub(super) struct Tally {
    pub steps: u64,
    pub conversations: u64,
    declared: Vec<(Kind, String, u64)>,
    /// Each mark, with whether it went well.
    seen: HashSet<(u64, bool)>,
}

impl Tally {
    pub fn new(graph: &Graph) -> Self {
        Self { steps: 0, conversations: 0, declared: declared(graph), seen: HashSet::new() }
    }

    pub fn count(&mut self, conversation: &[Arc<Move>]) {
        self.conversations += 1;
        for agent in conversation.iter().filter_map(|played| played.speaker()) {
            self.steps += 1;
            self.seen.insert((fingerprint(Mark::Spoke(agent)), true));
        }
    }

    pub fn has_heard(&self, speaker: &str) -> bool {
        self.seen.contains(&(fingerprint(Mark::Spoke(speaker)), true))
    }

    pub fn into_coverage(self, contexts: usize, out_of_time: bool) -> Coverage {
        let Self { steps, conversations, declared, seen } = self;
        let parts = declared.into_iter().map(|(kind, name, mark)| {
            let reach = match (seen.contains(&(mark, true)), seen.contains(&(mark, false))) {
                (true, _) => Reach::Reached,
                (false, true) if kind == Kind::Edge => Reach::Reached,
                (false, true) => Reach::OnlyFailed,
                (false, false) => Reach::Never,
            };
            Part { kind, name, reach }
        });
        Coverage { steps, conversations, contexts, out_of_time, parts: parts.collect() }
    }
}

impl Observer for Tally {
    fn saw(&mut self, event: &Event) {
        let (mark, went_well) = match &event.kind {
            EventKind::Transfer(it) if it.cause == Cause::Escalation => (Mark::Escalated, true),
            EventKind::Transfer(it) => (Mark::Transfer(&it.from, &it.to, it.cause), true),
            EventKind::Result { call, .. } if call.started.is_some() => {
                (Mark::Called(event.agent(), &call.name), call.status == CallStatus::Ok)
            }
            EventKind::StepFinished(step) => (Mark::Flow(step.path.name()), step.output.is_ok()),
            _ => return,
        };
        self.seen.insert((fingerprint(mark), went_well));
    }
}

fn declared(graph: &Graph) -> Vec<(Kind, String, u64)> {
    let mut parts = Vec::new();
    let mut add = |kind, name: String, mark: Mark<'_>| {
        // An agent that passes the conversation to itself makes no transfer.
        let is_loop = matches!(mark, Mark::Transfer(from, to, _) if from == to);
        let mark = fingerprint(mark);
        if !is_loop && !parts.iter().any(|(_, _, known)| *known == mark) {
            parts.push((kind, name, mark));
        }
    };
    let name_of = |agent: usize| &*graph.members[agent].agent.key.name;
    let steps = || graph.flows.iter().flat_map(|flow| flow.steps.iter());
    for (index, member) in graph.members.iter().enumerate() {
        let from = name_of(index);
        add(Kind::Agent, from.into(), Mark::Spoke(from));
        for handoff in member.handoffs.iter() {
            let (to, mark) = match handoff.to {
                Target::Agent(to) => {
                    (name_of(to), Mark::Transfer(from, name_of(to), Cause::Handoff))
                }
                Target::Flow(to, _) => {
                    (&*graph.flows[to].name, Mark::Called(from, &graph.flows[to].tool_name))
                }
            };
            add(Kind::Edge, format!("{from} -> {to}"), mark);
        }
        let mut route = |word: &str, to: &str, cause| {
            add(Kind::Edge, format!("{from} {word} {to}"), Mark::Transfer(from, to, cause));
        };
        member.redirects.iter().for_each(|it| route("=>", name_of(it.to), Cause::Redirect));
        for to in member.agent.tools.iter().flat_map(|tool| tool.jumps.iter()) {
            route("jumps to", &to.name, Cause::Jump);
        }
        let is_step = steps().any(|step| step.callee == Callee::Agent(index));
        if let Some(Then::Agent(to)) = member.then.or((!is_step).then_some(graph.default_then)) {
            route("then", name_of(to), Cause::Then);
        }
        for tool in member.agent.tools.iter() {
            add(Kind::Tool, format!("{from}.{}", tool.name), Mark::Called(from, &tool.name));
        }
    }
    if let Some(to) = graph.escalate {
        add(Kind::Edge, format!("escalate to {}", name_of(to)), Mark::Escalated);
    }
    for tool in graph.step_tools.iter() {
        add(Kind::Tool, tool.name.to_string(), Mark::Called(&tool.name, &tool.name));
    }
    for flow in graph.flows.iter() {
        add(Kind::Flow, format!("flow {}", flow.name), Mark::Flow(&flow.name));
    }
    parts
}
