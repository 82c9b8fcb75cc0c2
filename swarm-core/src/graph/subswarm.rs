//! The swarms that are part of another, and which of them an agent, a flow or a tool belongs to.

use std::ops::Range;

use super::validate::{each, list, same, text};
use super::{AgentKey, Callee, Flow, Graph, Guard, Member, Text, Then};

/// Joins a swarm's name to those of its agents and flows, as in `Billing::triage`.
pub const NAME_SEPARATOR: &str = "::";

/// A swarm from `swarms:`.
///
/// Its agents, flows and step tools stand in the lists of the whole graph, after those of the swarm
/// that includes it. Each range covers the swarms inside it too.
#[derive(Clone, Debug)]
pub struct Subswarm {
    /// Its name, after those of the swarms around it: `Billing`, or `Billing::Audit`.
    pub name: Text,
    /// Its doc comment.
    pub description: Text,
    /// The index of the subswarm that includes it, or `None` if the outermost swarm does.
    pub parent: Option<usize>,
    /// The indices of its agents.
    pub members: Range<usize>,
    /// The indices of its flows.
    pub flows: Range<usize>,
    /// The indices of the tools that its flows use as steps.
    pub step_tools: Range<usize>,
    /// The index of the agent at which a handoff enters it.
    pub start: Option<usize>,
    /// The index of the agent that takes over at a handoff limit inside it.
    pub escalate: Option<usize>,
    /// What follows an answer by one of its agents that has no `then` of its own.
    pub default_then: Then,
    /// What must hold for any of its agents to speak, or any of its tools to run.
    pub requires: Option<Guard>,
}

impl Subswarm {
    /// Whether this agent, flow or step tool belongs to it, or to a swarm inside it.
    pub const fn contains(&self, callee: Callee) -> bool {
        let (range, index) = match callee {
            Callee::Agent(index) => (&self.members, index),
            Callee::Flow(index) => (&self.flows, index),
            Callee::Tool(index) => (&self.step_tools, index),
            _ => return false,
        };
        range.start <= index && index < range.end
    }
}

impl Graph {
    /// The index of the subswarm that declares this agent, flow or step tool. `None` if the
    /// outermost swarm does.
    pub const fn swarm_of(&self, callee: Callee) -> Option<usize> {
        let mut innermost = None;
        each!(index, swarm in list(&self.swarms) => {
            if swarm.contains(callee) {
                innermost = Some(index);
            }
        });
        innermost
    }

    /// The subswarm that declares this agent, flow or step tool, and then each one around that.
    pub(crate) fn swarms_around(&self, callee: Callee) -> impl Iterator<Item = &Subswarm> {
        self.swarms.iter().rev().filter(move |swarm| swarm.contains(callee))
    }

    pub(crate) const fn subswarm(&self, callee: Callee) -> Option<&Subswarm> {
        match self.swarm_of(callee) {
            Some(index) => Some(&list(&self.swarms)[index]),
            None => None,
        }
    }

    /// The agents that the outermost swarm declares.
    pub(crate) const fn own_members(&self) -> &[Member] {
        match list(&self.swarms) {
            [first, ..] => list(&self.members).split_at(first.members.start).0,
            [] => list(&self.members),
        }
    }

    /// The flows that the outermost swarm declares.
    pub(crate) const fn own_flows(&self) -> &[Flow] {
        match list(&self.swarms) {
            [first, ..] => list(&self.flows).split_at(first.flows.start).0,
            [] => list(&self.flows),
        }
    }

    /// Whether the outermost swarm declares the agent at this index.
    pub(crate) const fn is_own(&self, agent: usize) -> bool {
        !matches!(list(&self.swarms), [first, ..] if agent >= first.members.start)
    }

    /// Whether one swarm declares both of these.
    pub(super) const fn in_same_swarm(&self, left: Callee, right: Callee) -> bool {
        match (self.swarm_of(left), self.swarm_of(right)) {
            (Some(left), Some(right)) => left == right,
            (left, right) => left.is_none() && right.is_none(),
        }
    }

    /// The outermost subswarm that a route from the agent `from` to the agent `to` enters.
    pub(crate) const fn entered(&self, from: usize, to: usize) -> Option<&Subswarm> {
        each!(_, swarm in list(&self.swarms) => {
            if swarm.contains(Callee::Agent(to)) && !swarm.contains(Callee::Agent(from)) {
                return Some(swarm);
            }
        });
        None
    }

    /// `name` without the prefix of the swarm that declares `owner`: `triage` for `Billing::triage`.
    pub(crate) const fn local_name<'n>(&self, owner: Callee, name: &'n str) -> &'n str {
        let Some(swarm) = self.subswarm(owner) else { return name };
        let prefix = text(&swarm.name);
        if let Some((start, rest)) = name.split_at_checked(prefix.len())
            && let Some((separator, local)) = rest.split_at_checked(NAME_SEPARATOR.len())
            && same(start, prefix)
            && same(separator, NAME_SEPARATOR)
        {
            return local;
        }
        name
    }

    /// `name` with the prefix of the swarm that declares `owner`: `Billing::triage` for `triage`.
    pub(crate) fn full_name(&self, owner: Callee, name: &str) -> String {
        let prefix = self.subswarm(owner).map(|swarm| [&swarm.name, NAME_SEPARATOR]);
        prefix.into_iter().flatten().chain([name]).collect()
    }

    /// The index of the agent that a tool of the agent `from` means by this entry of its `Goto`.
    /// A jump stays inside the swarm that declares `from`.
    pub const fn jump_target(&self, from: usize, key: &AgentKey) -> Option<usize> {
        each!(index, member in list(&self.members) => {
            let own = &member.agent.key;
            if own.hash == key.hash
                && self.in_same_swarm(Callee::Agent(from), Callee::Agent(index))
                && same(self.local_name(Callee::Agent(from), text(&own.name)), text(&key.name))
            {
                return Some(index);
            }
        });
        None
    }

    /// Whether a `requires` stands on the agent at this index, or on a swarm around it.
    pub(crate) const fn has_requires(&self, agent: usize) -> bool {
        let mut found = list(&self.members)[agent].requires.is_some();
        each!(_, swarm in list(&self.swarms) => {
            found |= swarm.requires.is_some() && swarm.contains(Callee::Agent(agent));
        });
        found
    }
}
