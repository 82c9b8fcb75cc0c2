//! The rules for which agent can follow which, shared by the validator and the engine.

use std::borrow::Cow;

use super::validate::{AgentTable, each, list, text};
use super::{Agent, Callee, Graph, Handoff, Member, Parameter, Target, Then};

impl Graph {
    /// What follows an answer by the agent at this index: its own `then`, or else the default
    /// of its swarm.
    ///
    /// Under `default then a`, the answers of `a` itself go to the user.
    ///
    /// # Panics
    ///
    /// If there is no such agent.
    pub const fn then_of(&self, agent: usize) -> Then {
        let default = match self.subswarm(Callee::Agent(agent)) {
            Some(swarm) => swarm.default_then,
            None => self.default_then,
        };
        match (list(&self.members)[agent].then, default) {
            (Some(own), _) => own,
            (None, Then::Agent(target)) if target == agent => Then::User,
            (None, default) => default,
        }
    }

    /// The name of the tool through which a model takes this edge.
    ///
    /// # Panics
    ///
    /// If its target is not in this graph.
    pub const fn offered_name<'g>(&'g self, edge: &'g Handoff) -> &'g str {
        text(match (&edge.tool_name, edge.to) {
            (Some(name), _) => name,
            (None, Target::Agent(to)) => &list(&self.members)[to].agent.handoff_name,
            (None, Target::Flow(to, _)) => &list(&self.flows)[to].tool_name,
        })
    }

    /// The name and the description by which the agent `from` knows the agent `to`. If that is the
    /// start of a subswarm, they are the swarm's.
    pub(crate) fn introduce(&self, from: usize, to: usize) -> (&str, &str) {
        let agent = &self.members[to].agent;
        let (name, description) = match self.entered(from, to) {
            Some(swarm) if swarm.description.is_empty() => (&swarm.name, &agent.description),
            Some(swarm) => (&swarm.name, &swarm.description),
            None => (&agent.key.name, &agent.description),
        };
        (self.local_name(Callee::Agent(from), name), description)
    }

    /// The start agent of the swarm that declares the agent at this index.
    pub(crate) const fn start_of(&self, agent: usize) -> Option<usize> {
        match self.subswarm(Callee::Agent(agent)) {
            Some(swarm) => swarm.start,
            None => self.start,
        }
    }

    /// Whether the manager of `then auto` may pick `agent` after a `speaker` that has no `->` edge to
    /// an agent. It may pick the start of the speaker's swarm, and any agent of it that `is_open`.
    pub(crate) const fn manager_may_pick(
        &self,
        speaker: usize,
        agent: usize,
        is_open: bool,
    ) -> bool {
        matches!(self.start_of(speaker), Some(start) if start == agent)
            || is_open && self.in_same_swarm(Callee::Agent(speaker), Callee::Agent(agent))
    }

    /// The edges along which the manager of `then auto` may pick after this agent, each with its
    /// target. An edge's `if` and its target's `requires` are still to be judged.
    pub(crate) fn manager_edges(&self, speaker: usize) -> impl Iterator<Item = (usize, &Handoff)> {
        self.members[speaker].handoffs.iter().filter_map(|edge| match edge.to {
            Target::Agent(to) if self.members[to].agent.required_payload().is_none() => {
                Some((to, edge))
            }
            _ => None,
        })
    }

    /// For each agent, whether it is open in the sense of [`Graph::manager_may_pick`].
    pub(crate) fn open_to_manager(&self) -> Vec<bool> {
        let count = self.members.len();
        let (mut slots, mut flags) = (vec![0; AgentTable::slots(count)], vec![0; count]);
        let entrances = Entrances::find(self, &AgentTable::by_name(self, &mut slots), &mut flags);
        (0..count).map(|agent| entrances.is_open(agent)).collect()
    }
}

impl Member {
    /// An agent with no rules.
    pub(crate) const fn new(agent: Agent) -> Self {
        let (handoffs, redirects) = (Cow::Borrowed(&[] as &[_]), Cow::Borrowed(&[] as &[_]));
        Self { agent, handoffs, redirects, then: None, requires: None }
    }

    /// Whether it has an edge or a `then`, which apply only in a chat.
    pub(crate) const fn has_routes(&self) -> bool {
        !list(&self.handoffs).is_empty() || !list(&self.redirects).is_empty() || self.then.is_some()
    }

    /// Whether it has a `->` edge to an agent. If so, a manager picks among those edges alone.
    pub(crate) const fn has_agent_handoff(&self) -> bool {
        each!(_, handoff in list(&self.handoffs) => {
            if let Target::Agent(_) = handoff.to {
                return true;
            }
        });
        false
    }
}

impl Agent {
    /// Its first parameter without a default. Only a `->` edge or a tool's `Goto` can fill that.
    pub(crate) const fn required_payload(&self) -> Option<&Parameter> {
        each!(_, parameter in list(&self.parameters) => {
            if parameter.required {
                return Some(parameter);
            }
        });
        None
    }
}

/// The ways in which the declaration leads to each agent.
pub(super) struct Entrances<'a> {
    graph: &'a Graph,
    flags: &'a [usize],
}

/// The agent is a step of a flow.
const STEP: usize = 1;
/// A rule or a tool's `Goto` leads to the agent.
const ROUTED: usize = 2;
/// Code decides when the agent is entered: an edge to it has an `if`, or a `Goto` lists it.
const GATED: usize = 4;

impl<'a> Entrances<'a> {
    /// `flags` holds a zero for each agent.
    pub(super) const fn find(
        graph: &'a Graph,
        agent_table: &AgentTable<'_>,
        flags: &'a mut [usize],
    ) -> Self {
        each!(_, flow in list(&graph.flows) => {
            each!(_, step in list(&flow.steps) => {
                if let Callee::Agent(agent) = step.callee {
                    flags[agent] |= STEP;
                }
            });
        });
        each!(from, _ in list(&graph.members) => {
            each_route!(graph, agent_table, from, |to, gated| {
                flags[to] |= if gated { ROUTED | GATED } else { ROUTED };
            });
        });
        if let Some(agent) = graph.escalate {
            flags[agent] |= ROUTED;
        }
        each!(_, swarm in list(&graph.swarms) => {
            if let Some(agent) = swarm.escalate {
                flags[agent] |= ROUTED;
            }
        });
        Self { graph, flags }
    }

    pub(super) const fn is_step(&self, agent: usize) -> bool {
        self.flags[agent] & STEP != 0
    }

    pub(super) const fn is_routed(&self, agent: usize) -> bool {
        self.flags[agent] & ROUTED != 0
    }

    /// Whom the manager may pick after a `speaker` for which [`Member::has_agent_handoff`] is false.
    pub(super) const fn is_open_to_manager(&self, speaker: usize, agent: usize) -> bool {
        self.graph.manager_may_pick(speaker, agent, self.is_open(agent))
    }

    /// Whether code does not gate the agent, it needs no payload, and it is more than a step.
    const fn is_open(&self, agent: usize) -> bool {
        let is_closed = self.flags[agent] & GATED != 0
            || list(&self.graph.members)[agent].agent.required_payload().is_some()
            || self.is_step(agent) && !self.is_routed(agent);
        !is_closed
    }
}

/// Runs `$body` for each agent that the rules and tools of the agent `$from` lead to. `$gated` is
/// whether code decides that route. It is a macro because a `const fn` cannot call a closure.
macro_rules! each_route {
    ($graph:expr, $agent_table:expr, $from:expr, |$to:ident, $gated:pat_param| $body:block) => {{
        let member = &list(&$graph.members)[$from];
        each!(_, handoff in list(&member.handoffs) => {
            if let (Target::Agent($to), $gated) = (handoff.to, handoff.guard.is_some()) $body
        });
        each!(_, redirect in list(&member.redirects) => {
            let ($to, $gated) = (redirect.to, redirect.guard.is_some());
            $body
        });
        each!(_, tool in list(&member.agent.tools) => {
            each!(_, key in list(&tool.jumps) => {
                if let (Some($to), $gated) = ($agent_table.find($graph, $from, key), true) $body
            });
        });
        if let (Then::Agent($to), $gated) = ($graph.then_of($from), false) $body
    }};
}
pub(super) use each_route;
