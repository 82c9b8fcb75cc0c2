//! From a builder's rules to the edges of a graph.

use std::sync::Arc;

use super::agent::ResolvedAgent;
use super::condition::Condition;
use super::error::excerpt_of;
use super::names::NameIndex;
use super::route::{Edge, Rule};
use super::tool_names::ToolNames;
use super::{BuildError, BuildErrorKind, SwarmBuilder};
use crate::graph::{
    Callee, Graph, Guard, HANDOFF_PREFIX, Handoff, Member, NAME_SEPARATOR, Redirect, Target, Then,
    When,
};
use crate::tools::{Code, Context};

const THEN_WORDS: [(&str, Then); 5] = [
    ("user", Then::User),
    ("end", Then::End),
    ("stay", Then::Stay),
    ("back", Then::Back),
    ("auto", Then::Auto),
];

impl<C: Context> SwarmBuilder<C> {
    /// The graph without its flows and subswarms, and the `requires` of each of those.
    pub(super) fn wire(
        &self,
        resolved: &[Arc<ResolvedAgent>],
        tool_names: &mut ToolNames,
        code: &mut Code,
    ) -> Result<(Graph, Vec<Option<Guard>>), BuildError> {
        let offer = |(name, callee): (String, Callee)| {
            let prefix = if matches!(callee, Callee::Agent(_)) { HANDOFF_PREFIX } else { "" };
            (callee, tool_names.claim_exactly(prefix, &name.replace(NAME_SEPARATOR, "_")))
        };
        let mut wiring = Wiring {
            agents: self.receivers_by_name(),
            targets: self.targets_by_name(),
            swarms: self.swarms_by_name(),
            offered: self.included().into_iter().map(offer).collect(),
            code,
        };
        let (own, mut entry_guards) = (self.agents_by_name(), vec![None; self.swarms.len()]);
        let mut members: Vec<_> = resolved.iter().map(|it| Member::new(it.agent.clone())).collect();
        for (about, rule) in &self.rules {
            let swarm = wiring.swarms.lookup(about).filter(|_| own.find_exactly(about).is_none());
            if let Some(position) = swarm {
                let Rule::Requires(condition) = rule else {
                    let name = self.swarms[position].name();
                    let message =
                        format!("`{name}` is a swarm, whose own declaration has its rules");
                    let help = "hand off to it, and its `end` returns to the sender";
                    return Err(BuildError::new(BuildErrorKind::Wiring, message).with_help(help));
                };
                wiring.require(condition, &mut entry_guards[position]);
                continue;
            }
            let member = &mut members[own.find(about)?];
            let place = format!("the edges from `{}`", member.agent.key.name);
            wiring.apply(rule, member).map_err(|error| error.about(&place))?;
        }
        let setting = |name: &Option<String>, place| {
            let found = name.as_deref().map(|name| wiring.receiver(name));
            found.transpose().map_err(|error| error.about(place))
        };
        let graph = Graph {
            name: self.name.clone().into(),
            description: self.description.clone().into(),
            members: members.into(),
            flows: Vec::new().into(),
            step_tools: Vec::new().into(),
            start: setting(&self.start, "`start`")?,
            escalate: setting(&self.escalate, "`escalate`")?,
            default_then: then(&wiring.agents, &self.default_then)
                .map_err(|it| it.about("`default_then`"))?,
            swarms: Vec::new().into(),
            untrusted_notices: self.untrusted_notices,
        };
        Ok((graph, entry_guards))
    }
}

struct Wiring<'c> {
    agents: NameIndex<usize>,
    targets: NameIndex<Callee>,
    swarms: NameIndex<usize>,
    /// The tool name of an edge to each subswarm, and to each flow of one.
    offered: Vec<(Callee, String)>,
    code: &'c mut Code,
}

impl Wiring<'_> {
    fn apply(&mut self, rule: &Rule, member: &mut Member) -> Result<(), BuildError> {
        match rule {
            Rule::Handoff(edge) => {
                let handoff = self.handoff(edge)?;
                let is_same = |other: &&mut Handoff| match (other.to, handoff.to) {
                    (Target::Flow(left, _), Target::Flow(right, _)) => left == right,
                    (left, right) => left == right,
                };
                match member.handoffs.to_mut().iter_mut().find(is_same) {
                    Some(earlier) => *earlier = handoff,
                    None => member.handoffs.to_mut().push(handoff),
                }
            }
            Rule::Redirect(to, condition) => {
                let guard = Some(guard(condition, self.code));
                member.redirects.to_mut().push(Redirect { to: self.receiver(to)?, guard });
            }
            Rule::Then(next) => {
                member.then = Some(then(&self.agents, next).map_err(|it| self.explain(next, it))?);
            }
            Rule::Requires(condition) => self.require(condition, &mut member.requires),
        }
        Ok(())
    }

    fn require(&mut self, condition: &Condition, requires: &mut Option<Guard>) {
        let earlier = requires.as_ref();
        let both = earlier.map(|it| condition.after(&it.source, self.code.guards[it.id].clone()));
        *requires = Some(guard(both.as_ref().unwrap_or(condition), self.code));
    }

    fn receiver(&self, name: &str) -> Result<usize, BuildError> {
        self.agents.find(name).map_err(|error| self.explain(name, error))
    }

    /// The error for a name that was not found, unless it is that of a subswarm with no start.
    fn explain(&self, name: &str, error: BuildError) -> BuildError {
        if !self.swarms.knows(name) || self.agents.knows(name) {
            return error;
        }
        let name = excerpt_of(name);
        let message =
            format!("`{name}` has no start agent, so nobody in it can take a conversation over");
        let help = format!("give it a `start`, or name one of its flows, as in `{name}::its_flow`");
        BuildError::new(BuildErrorKind::Wiring, message).with_help(help)
    }

    fn handoff(&mut self, edge: &Edge) -> Result<Handoff, BuildError> {
        let callee = self.targets.find(&edge.to).map_err(|error| self.explain(&edge.to, error))?;
        let offered = self.offered.iter().find(|(included, _)| *included == callee);
        let tool_name = offered.map(|(_, name)| name.clone().into());
        let to = match (callee, edge.carry) {
            (Callee::Flow(index), carry) => Target::Flow(index, carry.unwrap_or_default()),
            (Callee::Agent(index), None) if !edge.concurrent && !edge.for_user => {
                Target::Agent(index)
            }
            (_, carry) => {
                let option = match carry {
                    Some(_) => "carry",
                    None if edge.for_user => "for_user",
                    None => "concurrent",
                };
                let message =
                    format!("`{option}` is for nested chats, and `{}` is no flow", edge.to);
                return Err(BuildError::new(BuildErrorKind::Wiring, message));
            }
        };
        let when = edge.when.clone().map(|text| When { text: text.into(), template: None });
        Ok(Handoff {
            to,
            when,
            guard: edge.guard.as_ref().map(|condition| guard(condition, self.code)),
            concurrent: edge.concurrent,
            tool_name,
            for_user: edge.for_user,
        })
    }
}

/// What `next` means after `then`. An agent spelt exactly so wins over one of the words.
pub(super) fn then(agents: &NameIndex<usize>, next: &str) -> Result<Then, BuildError> {
    let word = THEN_WORDS.iter().find(|(word, _)| next.trim().eq_ignore_ascii_case(word));
    match word {
        Some((_, then)) if agents.find_exactly(next).is_none() => Ok(*then),
        _ => agents.find(next).map(Then::Agent),
    }
}

/// Adds a condition to `code`, and gives the graph's reference to it.
pub(super) fn guard(condition: &Condition, code: &mut Code) -> Guard {
    code.guards.push(condition.code.clone());
    Guard { id: code.guards.len() - 1, source: condition.label.clone().into() }
}
