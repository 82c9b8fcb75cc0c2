//! Takes things out of a builder, unless something still refers to them.

use super::route::{Edge, Rule};
use super::{BuildError, BuildErrorKind, SwarmBuilder, wiring};
use crate::graph::{Callee, Then};
use crate::tools::Context;

impl<C: Context> SwarmBuilder<C> {
    /// Removes an agent and its own rules. While a flow, an edge or a setting names it, this fails
    /// and changes nothing.
    pub fn remove_agent(&mut self, name: &str) -> Result<&mut Self, BuildError> {
        let agents = self.agents_by_name();
        let index = agents.find(name)?;
        let name = self.agents[index].name().to_owned();
        let is_it = |setting: &Option<String>| {
            setting.as_ref().and_then(|it| agents.lookup(it)) == Some(index)
        };
        let settings = [
            (is_it(&self.start), "it is the start agent"),
            (is_it(&self.escalate), "it takes over at a handoff limit"),
            (
                wiring::then(&agents, &self.default_then) == Ok(Then::Agent(index)),
                "it is the default `then`",
            ),
        ];
        if let Some((_, why)) = settings.iter().find(|(names_it, _)| *names_it) {
            return Err(in_use(&name, why).with_help("give that part to another agent first"));
        }
        self.refuse_if_used(&name, Callee::Agent(index))?;
        self.refuse_if_jumped_to(&name, index)?;
        self.remove_rules(&name, |_| true);
        self.agents.remove(index);
        Ok(self)
    }

    /// Removes a flow and its `until`. While another flow or an edge names it, this fails and
    /// changes nothing.
    pub fn remove_flow(&mut self, name: &str) -> Result<&mut Self, BuildError> {
        let flows = self.flows_by_name();
        let index = flows.find(name)?;
        self.refuse_if_used(&self.flows[index].name, Callee::Flow(index))?;
        self.untils.retain(|(flow, _)| flows.lookup(flow) != Some(index));
        self.flow_aliases.retain(|(flow, _)| flows.lookup(flow) != Some(index));
        self.untrusted_flows.retain(|flow| flows.lookup(flow) != Some(index));
        self.flows.remove(index);
        Ok(self)
    }

    fn refuse_if_used(&self, name: &str, callee: Callee) -> Result<(), BuildError> {
        let steps = self.steps_by_name();
        for (index, flow) in self.flows.iter().enumerate() {
            if Callee::Flow(index) != callee
                && let Some(span) = flow.mention(&steps, callee)
            {
                let error = in_use(name, &format!("it is a step of `{}`", flow.name));
                return Err(flow.locate(error, span).with_help("change that flow first"));
            }
        }
        let (agents, targets) = (self.agents_by_name(), self.targets_by_name());
        let leads_to = |rule: &Rule| match rule {
            Rule::Handoff(Edge { to, .. }) | Rule::Redirect(to, _) => targets.lookup(to),
            Rule::Then(next) => match wiring::then(&agents, next) {
                Ok(Then::Agent(index)) => Some(Callee::Agent(index)),
                _ => None,
            },
            Rule::Requires(_) => None,
        };
        for (from, rule) in &self.rules {
            if leads_to(rule) == Some(callee) && targets.lookup(from) != Some(callee) {
                let error = in_use(name, &format!("an edge from `{from}` leads to it"));
                return Err(error.with_help("change that edge first"));
            }
        }
        Ok(())
    }

    fn refuse_if_jumped_to(&self, name: &str, index: usize) -> Result<(), BuildError> {
        let Some((target, _)) = self.agents[index].compiled() else { return Ok(()) };
        let tools = self.tools_by_name();
        for (_, other) in self.agents.iter().enumerate().filter(|(other, _)| *other != index) {
            if let Some(tool) = other.tools(&tools).iter().find(|it| it.jumps.contains(&target.key))
            {
                let why = format!("the tool `{}` of `{}` can jump to it", tool.name, other.name());
                return Err(in_use(name, &why));
            }
        }
        Ok(())
    }
}

fn in_use(name: &str, why: &str) -> BuildError {
    BuildError::new(BuildErrorKind::InUse, format!("`{name}` cannot be removed, because {why}"))
}
