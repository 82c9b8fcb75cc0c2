//! An index of the builder's names for each kind of reference: agent, tool, flow, edge target or
//! step.

use super::names::{self, NameIndex};
use super::{AnyAgent, AnySwarm, AnyTool, BuildError, SwarmBuilder};
use crate::graph::{Callee, USER_STEP};
use crate::tools::Context;

impl<C: Context> SwarmBuilder<C> {
    pub(super) fn agents_by_name(&self) -> NameIndex<usize> {
        NameIndex::new("an agent of this swarm", self.agents.iter().map(AnyAgent::name).zip(0..))
    }

    pub(super) fn tools_by_name(&self) -> NameIndex<&AnyTool<C>> {
        NameIndex::new("a tool of this swarm", self.tools.iter().map(|tool| (tool.name(), tool)))
    }

    pub(super) fn flows_by_name(&self) -> NameIndex<usize> {
        NameIndex::new("a flow of this swarm", self.flows.iter().map(|flow| &*flow.name).zip(0..))
    }

    pub(super) fn targets_by_name(&self) -> NameIndex<Callee> {
        let included = self.included();
        let included = included.iter().map(|(name, callee)| (&**name, *callee));
        NameIndex::new("an agent or a flow of this swarm", self.targets().chain(included))
    }

    /// Whom a conversation can be sent to: an agent, or the start of a subswarm.
    pub(super) fn receivers_by_name(&self) -> NameIndex<usize> {
        let included = self.included();
        let starts = included.iter().filter_map(|(name, callee)| match callee {
            Callee::Agent(start) => Some((&**name, *start)),
            _ => None,
        });
        let agents = self.agents.iter().map(AnyAgent::name).zip(0..);
        NameIndex::new("an agent of this swarm", agents.chain(starts))
    }

    pub(super) fn swarms_by_name(&self) -> NameIndex<usize> {
        NameIndex::new("a part of this swarm", self.swarms.iter().map(AnySwarm::name).zip(0..))
    }

    pub(super) fn steps_by_name(&self) -> NameIndex<Callee> {
        let tools = self.tools.iter().map(AnyTool::name).zip((0..).map(Callee::Tool));
        let included = self.included();
        let flows = included.iter().filter(|(_, callee)| matches!(callee, Callee::Flow(_)));
        let flows = flows.map(|(name, callee)| (&**name, *callee));
        let steps = self.targets().chain(flows).chain(tools).chain([(USER_STEP, Callee::User)]);
        NameIndex::new("an agent, a tool or a flow of this swarm", steps)
    }

    fn targets(&self) -> impl Iterator<Item = (&str, Callee)> {
        let agents = self.agents.iter().map(AnyAgent::name).zip((0..).map(Callee::Agent));
        agents.chain(self.flows.iter().map(|flow| &*flow.name).zip((0..).map(Callee::Flow)))
    }

    pub(super) fn check_names(&self) -> Result<(), BuildError> {
        names::check_all("tools", self.tools.iter().map(|tool| ("a tool", tool.name())))?;
        let what = |callee| if matches!(callee, Callee::Flow(_)) { "a flow" } else { "an agent" };
        names::check_all(
            "agents or flows",
            self.targets().map(|(name, callee)| (what(callee), name)),
        )?;
        let others = self.targets().map(|(name, callee)| (what(callee), name));
        let swarms = self.swarms.iter().map(|swarm| ("a swarm", swarm.name()));
        names::check_all("swarms, agents or flows", others.chain(swarms))
    }
}
