//! Takes things out of a builder, unless something still refers to them.

use super::{BuildError, BuildErrorKind, SwarmBuilder, notation};
use crate::graph::Callee;
use crate::tools::Context;

impl<C: Context> SwarmBuilder<C> {
    /// Removes an agent and its own rules. While a flow, an edge or a setting names it, this fails
    /// and changes nothing.
    pub fn remove_agent(&mut self, name: &str) -> Result<&mut Self, BuildError> {
        let agents = self.agent_directory();
        let index = agents.find(name)?;
        let name = self.agents[index].name().to_owned();
        let is_it = |other: &str| agents.lookup(other) == Some(index);
        let settings = [
            (self.start.as_deref(), "it is the start agent"),
            (self.escalate.as_deref(), "it takes over at a handoff limit"),
            (Some(&*self.default_then), "it is the default `then`"),
        ];
        if let Some((_, why)) = settings.iter().find(|(agent, _)| agent.is_some_and(is_it)) {
            return Err(in_use(&name, why).with_help("give that part to another agent first"));
        }
        self.refuse_if_used(&name, Callee::Agent(index))?;
        self.forget(&name, |_| true);
        self.agents.remove(index);
        Ok(self)
    }

    /// Removes a flow and its `until`. While another flow or an edge names it, this fails and
    /// changes nothing.
    pub fn remove_flow(&mut self, name: &str) -> Result<&mut Self, BuildError> {
        let flows = self.flow_directory();
        let index = flows.find(name)?;
        self.refuse_if_used(&self.flows[index].0, Callee::Flow(index))?;
        self.untils.retain(|(flow, _)| flows.lookup(flow) != Some(index));
        self.flows.remove(index);
        Ok(self)
    }

    fn refuse_if_used(&self, name: &str, callee: Callee) -> Result<(), BuildError> {
        let steps = self.step_directory();
        for (index, (flow, text)) in self.flows.iter().enumerate() {
            if Callee::Flow(index) != callee
                && let Some(span) = notation::mention(text, &steps, callee)
            {
                let error = in_use(name, &format!("it is a step of `{flow}`"));
                return Err(error.at(span).in_flow(flow, text).with_help("change that flow first"));
            }
        }
        let targets = self.target_directory();
        let is_it = |other: &str| targets.lookup(other) == Some(callee);
        match self
            .rules
            .iter()
            .find(|(from, rule)| !is_it(from) && rule.target().is_some_and(is_it))
        {
            Some((from, _)) => {
                let error = in_use(name, &format!("an edge from `{from}` leads to it"));
                Err(error.with_help("change that edge first"))
            }
            None => self.refuse_if_jumped_to(name, callee),
        }
    }

    fn refuse_if_jumped_to(&self, name: &str, callee: Callee) -> Result<(), BuildError> {
        let Callee::Agent(index) = callee else { return Ok(()) };
        let Some((target, _)) = self.agents[index].compiled() else { return Ok(()) };
        let tools = self.tool_directory();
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
