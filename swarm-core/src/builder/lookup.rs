//! An index of the builder's names for each kind of reference: agent, tool, flow, edge target or
//! step.

use super::names::{self, NameIndex};
use super::{AnyAgent, AnyTool, BuildError, SwarmBuilder};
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
        NameIndex::new("an agent or a flow of this swarm", self.targets())
    }

    pub(super) fn steps_by_name(&self) -> NameIndex<Callee> {
        let tools = self.tools.iter().map(AnyTool::name).zip((0..).map(Callee::Tool));
        let steps = self.targets().chain(tools).chain([(USER_STEP, Callee::User)]);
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
        )
    }
}
