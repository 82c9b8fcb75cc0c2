//! From a builder's rules to the edges of a graph.

use std::sync::Arc;

use super::agent::ResolvedAgent;
use super::condition::Condition;
use super::names::NameIndex;
use super::route::{Edge, Rule};
use super::{BuildError, BuildErrorKind, SwarmBuilder};
use crate::graph::{Callee, Graph, Guard, Handoff, Member, Redirect, Target, Then, When};
use crate::tools::{Code, Context};

const THEN_WORDS: [(&str, Then); 5] = [
    ("user", Then::User),
    ("end", Then::End),
    ("stay", Then::Stay),
    ("back", Then::Back),
    ("auto", Then::Auto),
];

impl<C: Context> SwarmBuilder<C> {
    /// The graph without its flows.
    pub(super) fn wire(
        &self,
        ready: &[Arc<ResolvedAgent>],
        code: &mut Code,
    ) -> Result<Graph, BuildError> {
        let mut wiring =
            Wiring { agents: self.agents_by_name(), targets: self.targets_by_name(), code };
        let member = |ready: &Arc<ResolvedAgent>| Member {
            agent: ready.agent.clone(),
            handoffs: Vec::new().into(),
            redirects: Vec::new().into(),
            then: None,
            requires: None,
        };
        let mut members: Vec<_> = ready.iter().map(member).collect();
        for (about, rule) in &self.rules {
            let member = &mut members[wiring.agents.find(about)?];
            let place = format!("the edges from `{}`", member.agent.key.name);
            wiring.apply(rule, member).map_err(|error| error.about(&place))?;
        }
        let setting = |name: &Option<String>, place| {
            let found = name.as_deref().map(|name| wiring.agents.find(name));
            found.transpose().map_err(|error| error.about(place))
        };
        Ok(Graph {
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
        })
    }
}

struct Wiring<'c> {
    agents: NameIndex<usize>,
    targets: NameIndex<Callee>,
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
                member.redirects.to_mut().push(Redirect { to: self.agents.find(to)?, guard });
            }
            Rule::Then(next) => member.then = Some(then(&self.agents, next)?),
            Rule::Requires(condition) => {
                let earlier = member.requires.as_ref();
                let both =
                    earlier.map(|it| condition.after(&it.source, self.code.guards[it.id].clone()));
                member.requires = Some(guard(both.as_ref().unwrap_or(condition), self.code));
            }
        }
        Ok(())
    }

    fn handoff(&mut self, edge: &Edge) -> Result<Handoff, BuildError> {
        let to = match (self.targets.find(&edge.to)?, edge.carry) {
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
            tool_name: None,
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
